"""Download the live tests' model into DIRECTORY/model, and convert it to float32 GGUF files."""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def add_tokenizer(writer: gguf.GGUFWriter, snapshot: Path, adds_bos: bool) -> None:
    """Add the tokenizer in `snapshot` to `writer`. With `adds_bos`, it prepends the BOS token."""
    tokenizer = json.loads((snapshot / "tokenizer.json").read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    special_ids = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [control if i in special_ids else normal for i in range(len(vocabulary))]
    )
    gguf.SpecialVocab(snapshot, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(adds_bos)


def convert_model(snapshot: Path, output_path: Path, adds_bos: bool) -> None:
    """Write the bfloat16 Llama model in `snapshot` to `output_path`, as float32 GGUF."""
    config = json.loads((snapshot / "config.json").read_bytes())
    head_counts = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    temporary_path = output_path.with_suffix(".tmp")
    writer = gguf.GGUFWriter(temporary_path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(head_counts["q_proj"])
    writer.add_head_count_kv(head_counts["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // head_counts["q_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    add_tokenizer(writer, snapshot, adds_bos)

    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in safetensors.deserialize((snapshot / "model.safetensors").read_bytes()):
        bfloat16 = np.frombuffer(tensor["data"], np.uint16).reshape(tensor["shape"])
        weights = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        # llama.cpp interleaves the two halves of the rotary embedding.
        if head_count := head_counts.get(name.split(".")[-2]):
            halves = weights.reshape(head_count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(tensor_names.get_name(name, try_suffixes=(".weight",)), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    temporary_path.replace(output_path)


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    file_names = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    snapshot_download(MODEL, local_dir=directory / "model", allow_patterns=file_names)
    convert_model(directory / "model", directory / "plain.gguf", adds_bos=False)
    # Without a BOS token, llama-cpp-python shifts the echoed log-probabilities.
    convert_model(directory / "model", directory / "bos.gguf", adds_bos=True)
