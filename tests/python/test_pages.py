"""Opens the pages in headless Chromium."""

import itertools
import os
import random
import shutil
import unittest
from pathlib import Path

from onnx_support import OnnxCase, small_cnn
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait
from support import CONFIGS, ROOT, nb201_string, ofa_dict, ofa_string

MARKUP = "<img src=x onerror=alert(1)></script>&amp;"
PHONE_WIDTH = 360


@unittest.skipUnless(
    shutil.which("chromedriver"), "needs Chromium and its driver, as Debian's chromium-driver has them"
)
class Pages(OnnxCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1200,900"):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
        cls.addClassCleanup(cls.browser.quit)

    def find(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.find(selector)]

    def open(self, name):
        """Checks what must hold for every page, on a phone and then on a desktop."""
        file = self.folder / name
        self.assertNotIn(self.folder.name, file.read_text())
        self.assertNotIn(str(ROOT), file.read_text())
        for width in (PHONE_WIDTH, 1200):
            screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
            self.browser.get(file.as_uri())
            if pictures := os.environ.get("ARCHCAST_SCREENSHOTS"):
                self.browser.save_screenshot(Path(pictures, f"{name.replace('/', '-')}-{width}.png"))
            self.browser.execute_script("for (const fold of document.querySelectorAll('details')) fold.open = true")
            self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), width)
        # A script's error would be logged, and so would anything that the page tried to fetch.
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual((self.find("img, [src], [href]"), len(self.find("script"))), ([], 1))
        return self.browser.execute_script("return document.body.textContent")

    def point_at(self, element):
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        webdriver.ActionChains(self.browser, duration=0).move_to_element(element).perform()

    def test_a_search_shows_the_architecture_under_the_pointer_or_the_focus(self):
        model = ROOT / "models/ofa-imagenet.safetensors"
        goal = ["--maximize", "accuracy", "--pareto", "macs", "--limit", "macs=300M", "--limit", "latency_ms=40"]
        self.archcast("search", model, *goal, "--hardware", "note10_w1.2", "-n", 4, "--budget", 1000, "-o", "ofa.csv")
        self.assertIn('latency_ms is for the hardware "note10_w1.2"', self.open("ofa.html"))

        def assert_shows(rank):
            tokens = [token.split("-") for token in self.read("ofa.csv")[rank]["arch"].split("_") if token != "0-0-0"]
            drawn = [text for text in self.texts("figure:not([hidden]) text") if not text.startswith("stage")]
            self.assertEqual(drawn, [f"k{kernel} e{expansion}" for _, kernel, expansion in tokens])

        assert_shows(0)
        results = self.find(".charts > svg:first-child circle[r='6']")
        self.point_at(results[2])
        assert_shows(2)
        self.point_at(self.find("tbody td")[-5])
        assert_shows(3)
        self.point_at(self.find("h1")[0])
        results[0].send_keys(Keys.TAB)
        assert_shows(1)

        # The line lies where the results' own positions put 300M MACs.
        self.assertEqual(len(self.find(".limit")), 2)
        places = [
            (float(row["macs"]), float(dot.get_attribute("cx")))
            for row, dot in zip(self.read("ofa.csv"), results, strict=True)
        ]
        (least, left), (most, right) = min(places), max(places)
        line = float(self.find(".limit")[0].get_attribute("d")[1:].split()[0])
        self.assertAlmostEqual(line, left + (right - left) * (300e6 - least) / (most - least), delta=1)

    def test_a_cell_is_drawn_as_its_graph(self):
        cell = "input conv pool conv output|0>1 0>2 1>3 2>3 3>4 0>4"
        chains = [
            f"input {' '.join(ops)} output|0>1 1>2 2>3 3>4" for ops in itertools.product(["conv", "pool"], repeat=3)
        ]
        self.write("t.csv", [{"arch": arch, "accuracy": 80 + random.random()} for arch in [cell, *chains]])
        self.write("one.csv", [{"arch": cell}])
        space = "space={kind: cell, operations: [conv, pool], max_nodes: 5, max_edges: 6}"
        self.train("accuracy", space, "data.table=t.csv", "split.test=0")
        self.archcast("explain", "run", "one.csv", "-o", "cell.html")
        self.open("cell.html")
        heights = sorted((float(node.get_attribute("y")), node.text) for node in self.find("figure text"))
        self.assertEqual([name for _, name in heights], ["input", "conv", "pool", "conv", "output"])
        self.assertEqual(heights[1][0], heights[2][0])
        # Five arcs are one line each. The sixth passes two layers, and takes five.
        self.assertEqual(len(self.find("figure path")), 10)

        self.write("t.csv", [{"arch": nb201_string(), "accuracy": 80 + random.random()} for _ in range(40)])
        self.train("accuracy", "space=nb201", "data.table=t.csv", out="nb201")
        self.archcast("search", "nb201", "--maximize", "accuracy", "--budget", 300, "-o", "nb201.csv")
        self.open("nb201.html")
        operations = [token[:-2] for token in self.read("nb201.csv")[0]["arch"].split("|") if "~" in token]
        self.assertEqual(self.texts("figure:not([hidden]) text")[1:-1], [one for one in operations if one != "none"])

    def test_names_stay_text_and_tables_sort_and_copy(self):
        choices = [MARKUP, "=1+1", "plain"]
        rows = [
            {
                "kind": choices[at % 3],
                "size": (size := random.uniform(1, 200)),
                "hardware": hardware,
                "latency_ms": size * (1 + at % 3),
            }
            for at in range(40)
            for hardware in (MARKUP, "=A1")
        ]
        (self.folder / "my data").mkdir()
        self.write("my data/t.csv", rows)
        space = f"space={{kind: columns, variables: {{kind: {choices}, size: {{low: 1, high: 200}}}}}}"
        self.train("latency", space, "data.table=my data/t.csv", out="<b>run")
        self.archcast("explain", "<b>run", "my data/t.csv", "-o", "names.html")
        self.archcast("search", "<b>run", "--maximize", "latency_ms", "--hardware", MARKUP, "-o", "found.csv")
        for name in ("<b>run/report.html", "found.html", "names.html"):
            self.assertIn(MARKUP, text := self.open(name))
            self.assertNotIn("my data", text)
            self.assertEqual(self.find("b"), [])

        table = self.find("table")[-1]
        column = lambda: [float(cell.text) for cell in table.find_elements(By.CSS_SELECTOR, "td:nth-child(5)")]  # noqa: E731
        before = column()
        header = table.find_elements(By.CSS_SELECTOR, "th button")[3]
        header.click()
        self.assertEqual(column(), sorted(before))
        header.send_keys(Keys.ENTER)
        self.assertEqual(column(), sorted(before, reverse=True))
        self.assertNotEqual(before, sorted(before))

        self.browser.execute_cdp_cmd(
            "Browser.grantPermissions", {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]}
        )
        row = table.find_element(By.XPATH, ".//tr[td = '=1+1']")
        cells = [cell.text for cell in row.find_elements(By.TAG_NAME, "td")[1:]]
        row.find_element(By.TAG_NAME, "button").click()
        WebDriverWait(self.browser, 10).until(
            lambda browser: browser.execute_script("return navigator.clipboard.readText()")
        )
        copied = self.browser.execute_script("return navigator.clipboard.readText()")
        self.assertEqual(copied, "\t".join(cells).replace("=1+1", "'=1+1"))

    def test_a_runs_report_starts_with_its_verdict_and_folds_its_tables(self):
        nets = [ofa_dict() for _ in range(120)]
        self.write(
            "t.csv", [{"arch": ofa_string(net), "accuracy": 60 + sum(net["d"]) + random.random()} for net in nets]
        )
        self.archcast("train", CONFIGS / "accuracy.yaml", "--set", "data.table=t.csv", "--out", "run")
        self.open("run/report.html")
        self.assertEqual(
            self.texts("h1 + h2 + dl dt"), ["Ranking", "Usual error", "Baselines", "Where it holds", "More labels"]
        )
        self.assertEqual(self.find("table"), self.find("svg ~ details table"))

    def test_the_pages_of_onnx_models_and_of_trials(self):
        model = small_cnn(32, 32, 2)
        model.graph.node[2].name = "/features/features.1/Conv"
        model.graph.node[4].name = MARKUP
        self.save(model)
        self.archcast("explain", ROOT / "models/onnx-latency.safetensors", self.folder / "m.onnx", "-o", "onnx.html")
        text = self.open("onnx.html")
        self.assertTrue("features/features.1/Conv" in text and MARKUP in text and "m.onnx on nano_cpu" in text)

        for name, width in (("a", 8), ("b", 16), ("c", 24)):
            self.save(small_cnn(width), f"zoo/{name}.onnx")
        command = ["--command", """echo '{"latency_ms": 1}'""", "--minimize", "latency_ms", "--budget", 3]
        self.archcast("optimize", "--space", "onnx", "--candidates", self.folder / "zoo", *command, "--out", "trials")
        self.assertIn("a.onnx", self.open("trials/report.html"))


if __name__ == "__main__":
    unittest.main()
