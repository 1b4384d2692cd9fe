"""The sizes and values that a model is called with."""

import unittest

import numpy as np
from onnx_support import OnnxCase, parsed, small_cnn, small_cnn_macs, weights
from PIL import Image

import archcast

# It keeps the inputs that a board would get.
KEEPING = "test -f {} && cp {inputs} given.npz && echo 1"


def branching():
    return parsed(
        """(float[1,8] x, int64 rate) => (float[] y) <int64 high = {16000}> {
          is_high = Equal(rate, high)
          y = If<then_branch = wide () => (float[] a) { a = MatMul(x, large) },
                 else_branch = narrow () => (float[] b) { b = MatMul(x, small) }>(is_high)
        }""",
        weights("large", 8, 100),
        weights("small", 8, 2),
    )


def selecting():
    """It multiplies only the rows that are marked."""
    return parsed(
        "(float[rows,8] x, bool[rows] keep) => (float[] y) { kept = Compress<axis=0>(x, keep) y = MatMul(kept, w) }",
        weights("w", 8, 10),
    )


class Values(OnnxCase):
    def given(self, *arguments):
        self.archcast("measure", "networks", *arguments, "--command", KEEPING, "-o", "t.csv")
        (self.folder / "t.csv").unlink()
        with np.load(self.folder / "given.npz") as arrays:
            return dict(arrays)

    def test_an_input_chooses_the_branch(self):
        name = self.save(branching())
        self.assertEqual([self.inspect(name, "--input", f"rate={rate}")["macs"] for rate in (16000, 8000)], [800, 16])
        self.assertEqual(self.inspect(name)["deciding_inputs"], ["rate"])
        self.assertRegex(self.refused("measure", "networks", name, "-o", "t.csv"), '"rate".*--input')
        self.assertEqual(self.given(name, "--input", "rate=16000")["rate"], 16000)
        self.assertIn("no such input", self.refused("data", "inspect", name, "--input", "speed=1"))

    def test_a_size_that_depends_on_the_data_comes_from_a_run(self):
        name = self.save(selecting())
        (self.folder / "calls").mkdir()
        for rows in (4, 6, 20):
            np.savez(self.folder / f"calls/{rows}.npz", x=np.ones((rows, 8), "float32"), keep=np.arange(rows) < 3)
        found = self.inspect(name, "--data", "calls")
        self.assertEqual((found["inputs"]["x"], found["macs"], found["unknown_operators"]), ([6, 8], 240, []))

        predict = ["predict", "models/onnx-latency.safetensors", name, "--hardware", "nano_cpu", "-o", "out.csv"]
        self.assertIn("--data", self.archcast(*predict, "--input-shape", "rows=6").stderr)
        self.assertEqual([float(self.read("out.csv")[0][f"latency_ms_{end}"]) for end in ("lo", "hi")], [0, np.inf])
        self.archcast(*predict, "--data", "calls")
        self.assertLess(float(self.read("out.csv")[0]["latency_ms_hi"]), 100)

    def test_made_up_values_cut_no_work_short(self):
        model = parsed(
            """(float[30,1,4] x, int32[1] lengths, int64[1] kind) => (float[] y, float[] row)
            { y = LSTM<hidden_size=2>(x, w, r, , lengths) row = Gather(table, kind) }""",
            weights("w", 1, 8, 4),
            weights("r", 1, 8, 2),
            weights("table", 1, 4),
        )
        given = self.given(self.save(model))
        self.assertEqual((given["lengths"].tolist(), given["kind"].tolist()), ([30], [0]))

    def test_lists_of_sizes_give_a_row_for_each_combination(self):
        name = self.save(small_cnn(batch="batch", side="side"))
        self.save(small_cnn(side=5), "fixed.onnx")
        sizes = ["--input-shape", "batch=1,2", "--input-shape", "side=4,6,8"]
        macs = [found["macs"] for found in self.inspect(name, *sizes)["models"]]
        self.assertEqual(macs, [batch * small_cnn_macs(side=side) for batch in (1, 2) for side in (4, 6, 8)])
        self.assertEqual(self.json("measure", "networks", name, *sizes, "--repeats", 1, "-o", "t.csv")["measured"], 6)
        self.assertEqual(self.json("measure", "networks", name, *sizes, "-o", "t.csv")["known"], 6)
        found = self.inspect("fixed.onnx", name, "--input-shape", "x=1x3x9x9")["models"]
        self.assertEqual([model["inputs"]["x"] for model in found], [[1, 3, 5, 5], [1, 3, 9, 9]])

    def test_an_image_is_resized_and_normalised_as_pillow_does(self):
        self.write_images("images", 1, side=32)
        given = self.given(self.save(small_cnn(side=8)), "--data", "images", "--mean", "0.5", "--std", "0.2,0.3,0.4")
        resized = Image.open(self.folder / "images/blue/0.png").resize((8, 8), Image.Resampling.BILINEAR)
        expected = (np.asarray(resized) / 255 - 0.5) / [0.2, 0.3, 0.4]
        np.testing.assert_allclose(given["x"][0].transpose(1, 2, 0), expected, atol=0.03)

    def test_any_layout_of_an_array_reads_alike(self):
        name, images = self.save(small_cnn(side=4)), np.random.default_rng(0).normal(size=(5, 3, 4, 4))
        for stored in (images.astype("<f4"), images.astype(">f4"), np.asfortranarray(images, "float32")):
            np.savez_compressed(self.folder / "samples.npz", x=stored, label=np.arange(5))
            np.testing.assert_array_equal(self.given(name, "--data", "samples.npz")["x"], stored[:1])

    def test_python_takes_samples_as_dicts(self):
        path = self.folder / self.save(selecting())
        calls = [{"x": np.ones((5, 8), "float32"), "keep": np.arange(5) < 2}]
        timings = archcast.measure(path, data=iter(calls), repeats=1, threads=1)
        self.assertGreater(timings.latency_ms[0], 0)
        predicted = archcast.load("onnx-latency").predict(path, data=calls, hardware="nano_cpu")
        self.assertLess(predicted.latency_ms_hi[0], 100)
        with self.assertRaisesRegex(ValueError, "keep"):
            archcast.measure(path, input_shape={"rows": 5})

    def test_bad_samples_name_the_file_and_the_array(self):
        name, good = self.save(small_cnn(side=4)), np.ones((2, 3, 4, 4), "float32")
        marker = self.folder / "unpickled"

        class Payload:
            def __reduce__(self):
                return marker.touch, ()

        cases = {
            'no array "x".* image': {"image": good},
            '"x": it holds float64, and the model takes float32': {"x": good.astype("float64")},
            '"x": it gives a call 1x3x4x2, and the model takes 1x3x4x4': {"x": good[..., :2]},
            '"x": it has 0 samples': {"x": good[:0]},
            '"x": it holds pickled objects': {"x": np.array([Payload()])},
        }
        for message, arrays in cases.items():
            np.savez(self.folder / "bad.npz", **arrays)
            self.assertRegex(self.refused("data", "inspect", name, "--data", "bad.npz"), f"bad.npz.*{message}")
        self.assertFalse(marker.exists())
        (self.folder / "bad.npz").write_bytes((self.folder / "bad.npz").read_bytes()[:-30])
        self.assertIn("bad.npz", self.refused("data", "inspect", name, "--data", "bad.npz"))


if __name__ == "__main__":
    unittest.main()
