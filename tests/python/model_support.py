"""Checks on a run's predictions and exports."""

import json

import numpy as np
import torch
from support import Case


class ModelCase(Case):
    def json(self, *arguments):
        return json.loads(self.archcast(*arguments, "--json").stdout)

    def predict(self, rows, *flags, run="run"):
        self.write("query.csv", rows)
        self.archcast("predict", run, "query.csv", "-o", "answer.csv", *flags)
        return [{name.removesuffix("_pred"): value for name, value in row.items()} for row in self.read("answer.csv")]

    def check_exports(self, rows, encoded, label, *flags, run="run", **arguments):
        """TorchScript and the safetensors export give the numbers of `predict`."""
        expected = self.predict(rows, *flags, run=run)
        self.archcast("export", run, "-o", "weights.safetensors")
        self.assertEqual(self.predict(rows, *flags, run="weights.safetensors"), expected)
        model = torch.jit.load(self.folder / run / "predictor.pt")
        found = model(*model.encode(encoded), **arguments)
        for name in (label, f"{label}_lo", f"{label}_hi", f"{label}_outside"):
            np.testing.assert_allclose(
                found[name].float(), [float(row[name]) for row in expected], rtol=1e-4, atol=1e-3
            )
        return model

    def check_score_export(self, encoded):
        model = torch.jit.load(self.folder / "run/score.pt")
        nodes, adjacency = model.encode(encoded)
        # With little noise, the score points back to the clean matrix.
        t = torch.full([len(encoded)], 0.05)
        noise = model.noise(t)[:, None, None]
        torch.manual_seed(0)
        clean = 2 * nodes - 1
        noisy = clean + noise * torch.randn_like(nodes)
        denoised = noisy + noise**2 * model(noisy, adjacency, t)
        self.assertLess((denoised - clean).abs().mean(), (noisy - clean).abs().mean() / 5)
