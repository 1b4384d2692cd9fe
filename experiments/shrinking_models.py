"""Trained models from Hugging Face as ONNX files, and samples of their inputs."""

import csv
import random
import tarfile
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import transformers
from common import data, work
from PIL import Image
from torch import Tensor, nn

Call = dict[str, Any]
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
GPT2 = "openai-community/gpt2"
DINOV2 = "facebook/dinov2-small"
IMAGE_MODELS = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "efficientnet": "efficientnet_b0.ra_in1k",
    "mobilenet": "mobilenetv3_large_100.ra_in1k",
}
TEXT_AXES = {"input_ids": {0: "batch", 1: "tokens"}, "attention_mask": {0: "batch", 1: "tokens"}}


class Calling(nn.Module):
    """A model, called through a function that gives only tensors."""

    def __init__(self, model: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: Tensor) -> Any:  # noqa: ANN401
        return self.call(self.model, *inputs)


def exported(
    name: str, make: Callable[[], nn.Module], inputs: Call, outputs: list[str], axes: Mapping[str, Any]
) -> Path:
    file = work(f"shrinking/models/{name}.onnx")
    if not file.exists():
        with warnings.catch_warnings(action="ignore"):
            examples = tuple(map(torch.as_tensor, inputs.values()))
            names: dict[str, Any] = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": axes}
            torch.onnx.export(make().eval(), examples, file, opset_version=18, dynamo=False, **names)
    return file


def tokenised(model: str, sentences: Iterable[str]) -> list[Call]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoded = (tokenizer(sentence, return_tensors="np") for sentence in sentences)
    return [{name: one[name].astype(np.int64) for name in TEXT_AXES} for one in encoded]


def saved(name: str, calls: Callable[[], list[Call]]) -> Path:
    """A folder with a file for each call."""
    folder = work(f"shrinking/samples/{name}")
    if not folder.exists():
        folder.mkdir()
        for number, call in enumerate(calls()):
            np.savez(folder / f"{number:04}.npz", **call)
    return folder


def training_sentences(first: int, count: int) -> list[str]:
    sentences = data("text/sst2_train_sentences.txt").read_text().splitlines()
    random.Random(0).shuffle(sentences)
    return sentences[first : first + count]


def sst2_dev() -> tuple[list[Call], list[int]]:
    with open(data("text/sst2_dev.tsv"), newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return tokenised(DISTILBERT, (row["sentence"] for row in rows)), [int(row["label"]) for row in rows]


def padded_example() -> Call:
    return {"input_ids": np.ones((2, 5), np.int64), "attention_mask": np.array([[1] * 5, [1, 1, 1, 0, 0]])}


def distilbert() -> Path:
    def make() -> nn.Module:
        model = transformers.AutoModelForSequenceClassification.from_pretrained(DISTILBERT, attn_implementation="eager")
        return Calling(model, lambda own, ids, mask: own(ids, attention_mask=mask).logits)

    return exported("distilbert", make, padded_example(), ["logits"], TEXT_AXES | {"logits": {0: "batch"}})


def minilm() -> Path:
    def embed(model: nn.Module, ids: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = model(ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    def make() -> nn.Module:
        return Calling(transformers.AutoModel.from_pretrained(MINILM, attn_implementation="eager"), embed)

    return exported("minilm", make, padded_example(), ["embedding"], TEXT_AXES | {"embedding": {0: "batch"}})


def decoder_call(ids: Any, past: int = 0) -> Call:  # noqa: ANN401
    """GPT-2's inputs for these tokens, after so many steps whose cache is zeros."""
    call = {
        "input_ids": np.array([ids], np.int64),
        "attention_mask": np.ones((1, past + len(ids)), np.int64),
        "position_ids": np.arange(past, past + len(ids))[None],
    }
    cache = np.zeros((1, 12, past, 64), np.float32)
    return call | {f"past.{layer}.{kind}": cache for layer in range(12) for kind in ("key", "value")}


def gpt2(layers: int = 12) -> Path:
    """With fewer layers, the last are dropped, and their caches are passed through."""

    def step(model: nn.Module, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        cache: Any = transformers.DynamicCache(
            list(zip(past[0 : 2 * layers : 2], past[1 : 2 * layers : 2], strict=True))
        )
        logits = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    def make() -> nn.Module:
        return Calling(
            transformers.AutoModelForCausalLM.from_pretrained(GPT2, attn_implementation="eager", n_layer=layers), step
        )

    example = dict(list(decoder_call([1, 2, 3], 4).items())[: 3 + 2 * layers])
    caches = list(example)[3:]
    presents = [name.replace("past", "present") for name in caches]
    axes = {name: {0: "batch", 1: "tokens"} for name in ("input_ids", "position_ids", "logits")}
    axes |= {"attention_mask": {0: "batch", 1: "all"}} | {name: {0: "batch", 2: "past"} for name in caches}
    axes |= {name: {0: "batch", 2: "all"} for name in presents}
    return exported(f"gpt2-{layers}", make, example, ["logits", *presents], axes)


def wikitext(part: str, count: int, tokens: int = 128) -> list[Call]:
    """Windows that are spread evenly over the text."""
    text = data(f"text/wikitext2_{part}.txt").read_text().replace(" <unk>", "")
    ids = transformers.AutoTokenizer.from_pretrained(GPT2)(text, verbose=False)["input_ids"]
    return [decoder_call(ids[start : start + tokens]) for start in np.linspace(0, len(ids) - tokens, count, dtype=int)]


def image_model(name: str) -> Path:
    def make() -> nn.Module:
        model: nn.Module = timm.create_model(IMAGE_MODELS[name], pretrained=True)
        return model

    axes = {"image": {0: "batch"}, "logits": {0: "batch"}}
    return exported(name, make, {"image": torch.zeros(1, 3, 224, 224)}, ["logits"], axes)


def dinov2(layers: int = 12) -> Path:
    def make() -> nn.Module:
        model = transformers.AutoModel.from_pretrained(DINOV2, attn_implementation="eager", num_hidden_layers=layers)
        return Calling(model, lambda own, image: own(image).pooler_output)

    return exported(f"dinov2-{layers}", make, {"image": torch.zeros(1, 3, 224, 224)}, ["embedding"], {})


def images(part: str) -> Path:
    """A folder with 600 of the images for "shrinking", or the other 400 for "test"."""
    folder = work(f"shrinking/samples/images-{part}")
    if not folder.exists():
        folder.mkdir()
        with tarfile.open(data("images/imagenet1000.tar.gz")) as archive:
            members = [member for member in archive if member.isfile()]
            for_shrinking = set(random.Random(0).sample(range(len(members)), 600))
            for number, member in enumerate(members):
                if (number in for_shrinking) == (part == "shrinking"):
                    archive.extract(member.replace(name=Path(member.name).name), folder, filter="data")
    return folder


def image_calls(folder: Path) -> list[Call]:
    """Resized to cover 224 pixels, cut to the centre, and normalised as for ImageNet."""
    calls = []
    for file in sorted(folder.iterdir()):
        image = Image.open(file).convert("RGB")
        side = min(image.size)
        left, top = (image.width - side) / 2, (image.height - side) / 2
        pixels = np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR, (left, top, left + side, top + side)))
        normalised = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        calls.append({"image": normalised.transpose(2, 0, 1)[None].astype(np.float32)})
    return calls
