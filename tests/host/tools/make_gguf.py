"""Writes a tiny Llama model with seeded random weights and no tokenizer, for llama-bench."""

import argparse
import math
import random
import struct
from pathlib import Path

WIDTH = 64
HIDDEN = 128
VOCABULARY = 128
LAYERS = 2
ALIGNMENT_BYTES = 32

GGUF_VERSION = 3
VALUE_UINT32, VALUE_FLOAT32, VALUE_STRING = 4, 6, 8
TENSOR_FLOAT32 = 0

METADATA: dict[str, int | float | str] = {
    "general.architecture": "llama",
    "llama.vocab_size": VOCABULARY,
    "llama.context_length": 1024,
    "llama.embedding_length": WIDTH,
    "llama.feed_forward_length": HIDDEN,
    "llama.block_count": LAYERS,
    "llama.attention.head_count": 2,
    "llama.attention.layer_norm_rms_epsilon": 1e-5,
    "tokenizer.ggml.model": "no_vocab",
}


def build_tensor_shapes() -> dict[str, tuple[int, ...]]:
    """The innermost dimension comes first."""
    shapes: dict[str, tuple[int, ...]] = {
        "token_embd": (WIDTH, VOCABULARY),
        "output_norm": (WIDTH,),
        "output": (WIDTH, VOCABULARY),
    }
    for layer in range(LAYERS):
        for name in ("attn_norm", "ffn_norm"):
            shapes[f"blk.{layer}.{name}"] = (WIDTH,)
        for name in ("attn_q", "attn_k", "attn_v", "attn_output"):
            shapes[f"blk.{layer}.{name}"] = (WIDTH, WIDTH)
        for name in ("ffn_gate", "ffn_up"):
            shapes[f"blk.{layer}.{name}"] = (WIDTH, HIDDEN)
        shapes[f"blk.{layer}.ffn_down"] = (HIDDEN, WIDTH)
    return shapes


def encode_text(text: str) -> bytes:
    return struct.pack("<Q", len(text.encode())) + text.encode()


def encode_value(value: int | float | str) -> bytes:
    if isinstance(value, str):
        return struct.pack("<I", VALUE_STRING) + encode_text(value)
    if isinstance(value, int):
        return struct.pack("<II", VALUE_UINT32, value)
    return struct.pack("<If", VALUE_FLOAT32, value)


def pad_to_alignment(data: bytes) -> bytes:
    return data + bytes(-len(data) % ALIGNMENT_BYTES)


def encode_model() -> bytes:
    generator = random.Random(1)
    shapes = build_tensor_shapes()
    header = b"GGUF" + struct.pack("<IQQ", GGUF_VERSION, len(shapes), len(METADATA))
    for key, value in METADATA.items():
        header += encode_text(key) + encode_value(value)
    data = b""
    for name, shape in shapes.items():
        header += encode_text(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, TENSOR_FLOAT32, len(data))
        weights = [generator.uniform(-0.1, 0.1) for _ in range(math.prod(shape))]
        data += pad_to_alignment(struct.pack(f"<{len(weights)}f", *weights))
    return pad_to_alignment(header) + data


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.parse_args().output.write_bytes(encode_model())
