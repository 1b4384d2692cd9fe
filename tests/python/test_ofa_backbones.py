"""ProxylessNAS and ResNet-50 against the `ofa` package, and narrowed spaces."""

import json
import random
import unittest

import numpy as np
import onnxruntime
import torch
from ofa.imagenet_classification.elastic_nn.networks import OFAProxylessNASNets, OFAResNets
from support import Case, randomised


def proxyless():
    choices = {"ks_list": [3, 5, 7], "expand_ratio_list": [3, 4, 6], "depth_list": [2, 3, 4]}
    return OFAProxylessNASNets(width_mult=1.3, dropout_rate=0, **choices)


def resnet50():
    return OFAResNets(depth_list=[0, 1, 2], expand_ratio_list=[0.2, 0.25, 0.35], width_mult_list=[0.65, 0.8, 1.0])


BACKBONES = {"ofa-proxyless-w1.3": proxyless, "ofa-resnet50": resnet50}


def counted_costs(subnet, resolution):
    """MACs, from the shapes that pass through the network, and parameters."""
    macs = []
    for module in subnet.modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            module.register_forward_hook(lambda layer, _, out: macs.append(out.numel() * layer.weight[0].numel()))
    subnet.eval()(torch.empty(1, 3, resolution, resolution))
    return sum(macs), sum(parameter.numel() for parameter in subnet.parameters())


class Backbones(Case):
    def test_costs_equal_the_ofa_packages(self):
        for space, make in BACKBONES.items():
            rows, expected = [], []
            with torch.device("meta"):
                supernet = make()
                for _ in range(100):
                    rows.append(
                        {
                            "arch": json.dumps(supernet.sample_active_subnet()),
                            "resolution": random.randrange(128, 225, 4),
                        }
                    )
                    expected.append(counted_costs(supernet.get_active_subnet(False), rows[-1]["resolution"]))
            self.write("subnets.csv", [row | {"accuracy": 70 + random.random()} for row in rows])
            self.train("accuracy", f"space={space}", "data.table=subnets.csv", out=space)
            flags = ["--candidates", "subnets.csv", "--minimize", "macs", "-n", 100]
            self.archcast("search", space, *flags, "-o", "costs.csv")
            self.assertEqual(
                [(int(row["macs"]), int(row["params"])) for row in self.read("costs.csv")], sorted(expected)
            )

    def test_built_subnets_give_the_ofa_packages_logits(self):
        # The maps of this resolution have odd sides, which ResNet's shortcuts round up.
        images = torch.randn(1, 3, 72, 72)
        for space, make in BACKBONES.items():
            supernet = randomised(make())
            torch.save({"state_dict": supernet.state_dict()}, self.folder / "ofa")
            subnets = [supernet.sample_active_subnet() for _ in range(2)]
            self.write("subnets.csv", [{"arch": json.dumps(subnet)} for subnet in subnets])
            for ending, kind in (("pt", "torchscript"), ("onnx", "onnx")):
                flags = ["--space", space, "--resolution", 72, "--format", kind]
                self.archcast(
                    "measure", "networks", "subnets.csv", "--supernet", "ofa", "--emit", space + ending, *flags
                )
                for index, subnet in enumerate(subnets):
                    supernet.set_active_subnet(**subnet)
                    file = self.folder / (space + ending) / f"net{index + 1:03}.{ending}"
                    if ending == "pt":
                        ours = torch.jit.load(file)(images).numpy()
                    else:
                        ours = onnxruntime.InferenceSession(file).run(None, {"image": images.numpy()})[0]
                    expected = supernet(images).detach().numpy()
                    np.testing.assert_allclose(ours, expected, atol=1e-4 * np.abs(expected).max())

    def test_layer_model_of_resnet50_agrees_with_its_export(self):
        flags = ["--space", "ofa-resnet50", "--resolution", 32, "--repeats", 1, "--hardware", "here"]
        self.archcast("measure", "networks", "-n", 12, *flags, "-o", "timed.csv")
        self.train(
            "latency", "space=ofa-resnet50", "data.table=timed.csv", "model.latency=layers", "layers.train.steps=20"
        )
        self.archcast("predict", "run", "timed.csv", "-o", "predicted.csv")
        rows = self.read("predicted.csv")
        model = torch.jit.load(self.folder / "run/predictor.pt")
        found = model(*model.encode([row["arch"] for row in rows]), torch.tensor(32))["latency_ms"]
        np.testing.assert_allclose(found, [float(row["latency_ms_pred"]) for row in rows], rtol=1e-4)

    def test_search_keeps_to_a_narrowed_space(self):
        space = "{kind: ofa-mbv3, kernels: [3, 5], compound: true, resolutions: [32]}"
        (self.folder / "space.yaml").write_text(f"space: {space}")
        self.archcast("measure", "networks", "--space", "space.yaml", "-n", 40, "--repeats", 1, "-o", "sampled.csv")
        self.write("t.csv", [row | {"accuracy": 60 + row["arch"].count("5") / 2} for row in self.read("sampled.csv")])
        self.train("accuracy", f"space={space}", "data.table=t.csv")
        self.archcast("search", "run", "--maximize", "accuracy", "--explore", "-n", 20, "-o", "best.csv")
        for row in self.read("best.csv"):
            self.assertEqual(row["resolution"], "32")
            self.assertLessEqual(
                set(row["arch"].split("_")), {"0-0-0", "2-3-3", "2-5-3", "3-3-4", "3-5-4", "4-3-6", "4-5-6"}
            )
        self.write("wide.csv", [{"arch": "_".join(["4-7-6"] * 20)}])
        self.assertIn("wide.csv, line 2", self.archcast("predict", "run", "wide.csv", "-o", "p.csv", status=2).stderr)


if __name__ == "__main__":
    unittest.main()
