"""Puts the ResNet-18 weights that `data embed` uses by default into the Hugging Face cache."""

from huggingface_hub import hf_hub_download

if __name__ == "__main__":
    hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
