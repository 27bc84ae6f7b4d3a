"""Writes each fuzz target's first inputs: `seeds.py FOLDER` fills FOLDER/TARGET/.

The comment that opens fuzz_TARGET.c gives the layout of an input.
"""

import base64
import gzip
import json
import math
import re
import struct
import sys
import zlib
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from grpc_seeds import connection_seeds, message_seeds
from tokenizer_seeds import TEXT, tokenizer_files

ROOT = Path(__file__).parents[2]
CASES = json.loads((ROOT / "tests/data/requests.json").read_text())
PIXEL = (ROOT / "tests/data/images/1x1.png").read_bytes()

Seeds = Iterator[bytes | str]


def encoded(part: bytes | str) -> bytes:
    return part.encode() if isinstance(part, str) else part


def sections(*parts: bytes | str) -> bytes:
    return b"\n====\n".join(map(encoded, parts))


def json_seeds() -> Seeds:
    yield from (case["request"] for case in CASES)
    yield r'"aé😀\n\"\\\/\u0000 é"'
    yield '[{"a": [true, false, null]}, "]", -1.5e3]'
    yield "0.5, -12.34567890123456789012,1.00000005960464477539,16777217.0,3.0"
    yield from ["0", "-0.0", "65519.99", "1e23", "4.9e-324", "2.2250738585072011e-308"]
    yield from ["3.4028235677973366e38", "9007199254740993", "1.00000005960464477539062500001"]
    yield from ["18446744073709551615", "-9223372036854775808", "12300e-2", "0." + "0" * 40 + "1"]


def binary_request(datatype: str, shape: list[int], data: bytes, name: str = "input0") -> bytes:
    tensor = {"name": name, "datatype": datatype, "shape": shape}
    parameters = {"binary_data_output": True, "priority": 1, "timeout": 5}
    parameters |= {"sequence_id": "a", "sequence_start": True, "sequence_end": False}
    inputs = [tensor | {"parameters": {"binary_data_size": len(data)}}]
    return sections(json.dumps({"id": "7", "inputs": inputs, "parameters": parameters}), data)


def inference_seeds() -> Seeds:
    for case in CASES:
        datatypes = [part.split('"')[1] for part in case["request"].split('"datatype":')[1:]]
        variant = " optional" if len(datatypes) > 1 else ""
        yield f"{datatypes[0] if datatypes else ''}{variant}\n\n\n{case['request']}"
    yield b"FP32\n\n\n" + binary_request("FP32", [2], struct.pack("2f", 1, 2))
    yield b"BOOL\n\n\n" + binary_request("BOOL", [1, 2], b"\0\1")
    yield b"BYTES\n\n\n" + binary_request("BYTES", [2], b"\2\0\0\0hi\0\0\0\0")
    yield b"FP32 photo\n\n\n" + binary_request("BYTES", [1], struct.pack("I", len(PIXEL)) + PIXEL)
    yield b"INT16 reshaped\n\n\n" + binary_request("INT16", [1, 1, 2], b"abcd")
    yield from (f"{model}\n0\n\nabcdefgh" for model in ["FP32", "BYTES", "INT16 reshaped"])
    odd = '{"name":"in_INT8","datatype":"INT8","shape":[1],"parameters":{"binary_data_size":1}}'
    wide = odd.replace("INT8", "FP64").replace(":1}", ":8}")
    yield sections(f'FP32 optional\n\n\n{{"inputs":[{odd},{wide}]}}', "123456789")
    text = '{"data":["aGk="],"name":"input0","datatype":"BYTES","shape":[1],"parameters":'
    yield f'BYTES\n\n\n{{"inputs":[{text}{{"content_type":"base64"}}}}]}}'
    top = '"outputs":[{"name":"input0","parameters":{"classification":2,"binary_data":false}}]'
    scores = '{"inputs":[{"name":"input0","datatype":"FP32","shape":[3],"data":[1,"NaN",2]}],'
    yield f"FP32\n\n\n{scores}{top}}}"
    yield b"FP32\n\ngzip\n" + gzip.compress(f"{scores}{top}}}".encode(), mtime=0)
    yield b"FP32\n0\ndeflate\n" + zlib.compress(bytes(64))


def upload_seeds() -> Seeds:
    text = base64.b64encode(PIXEL).decode()
    options = {"format": "jpg", "background": "#fff", "bgc": "1,2,3,4", "crop": True, "top": 3}
    yield b"\n" + PIXEL
    yield from [f"\n{text}", f"\ndata:image/png;base64,{text}", "\nurl=a"]
    yield f"\nsize=8x6&fill=0.5&images[]={text}&images%5B%5D={quote(text, safe='')}&crop=1"
    yield "application/json\n" + json.dumps({"images": [text, "none"], "note": "x" * 300})
    yield "application/json\n" + json.dumps({"image": text, "threshold": 0.5, **options})
    for end in ["\r\n", "\n"]:
        part = f"--b{end}Content-Disposition: form-data; name="
        fields = "".join(f'{part}"{key}"{end}{end}{value}{end}' for key, value in options.items())
        head = f'multipart/form-data; boundary="b"; a=b\n{fields}{part}file; filename="a\\";b"'
        yield f"{head}{end}{end}".encode() + PIXEL + f"{end}--b--{end}".encode()


def image_seeds() -> Seeds:
    files = [*ROOT.glob("tests/data/images/*"), *ROOT.glob("tests/unit/image/samples/*")]
    for n, file in enumerate(sorted(f for f in files if f.suffix in {".jpg", ".png", ".webp"})):
        choices = bytes((n * (i + 3) // 2 + i * i) % 90 + 32 for i in range(22))
        yield choices + b"\n" + file.read_bytes()
    yield b"\nExif\0\0MM\0*" + struct.pack(">IHHHIHH", 8, 1, 0x112, 3, 1, 6, 0)
    for tag in [254, 330, 50706]:
        yield b"\nII*\0" + struct.pack("<IHHHIII", 8, 1, tag, 4, 1, 8, 8)
    for answer in [
        struct.pack("3I256x2d", 2, 1, 0, 300, 72) + b"rgbaRGBA",
        struct.pack("3I256s20x", 0, 0, 1, b"no"),
    ]:
        yield b"\n" + b"GIF89a".ljust(20) + answer


def decoder_seeds() -> Seeds:
    for header, bits, compression in [
        (40, 24, 0),
        (40, 8, 1),
        (40, 4, 2),
        (124, 32, 3),
        (64, 1, 0),
    ]:
        info = struct.pack("<3I2H5I", header, 3, 2, 1, bits, compression, 0, 3780, 3780, 2)
        yield (
            b"BM"
            + struct.pack("<8xI", header + 22)
            + info.ljust(header + 8, b"\7")
            + bytes(range(32))
        )
    yield (ROOT / "tests/unit/image/samples/animated.gif").read_bytes()


def head_seeds() -> Seeds:
    trace = f"traceparent: 00-{'4b' * 16}-{'f0' * 8}-01"
    yield f"POST /v2/models/a%20b/versions/2/infer HTTP/1.1\nContent-Length: 12\n{trace}"
    yield "POST /api/remove HTTP/1.1\nTransfer-Encoding: chunked\nExpect: 100-continue"
    yield "HEAD /v2/health/live/ HTTP/1.0\nX-Request-Id: a-1\ncontent-length:0\nContent-Length: 0"
    yield "GET http://[::1]:80/v2?a&b HTTP/1.1\nHost: a.example.:8000 \nExpect: 100-continue\t"
    yield "GET /v2 HTTP/1.1\nHost: A.example.:8000"
    yield "GET /v2/repository/models/a/load HTTP/1.1" + "\na:b" * 100


def folder(files: Mapping[str, object]) -> bytes:
    def content(value: object) -> bytes:
        return encoded(value if isinstance(value, bytes | str) else json.dumps(value))

    return sections(*(f"{name}\n".encode() + content(value) for name, value in files.items()))


PHOTO = "in x FP32 -1 3 -1 -1\n"
GRAPHS = [
    PHOTO + "out y FP32 -1 1000",
    PHOTO + "out y FP32 -1 1 -1 -1",
    PHOTO + "out coarse FP32 1 1 8 8\nout depth FP32 1 1 -1 -1",
    PHOTO + "out reconstruction FP32 1 3 128 128",
    PHOTO + "in pixel_mask INT64 -1 64 64\nout logits FP32 1 9 5\nout pred_boxes FP32 1 9 4",
    "in x UINT8 1 64 64 3\nout boxes FP32 9 4\nout scores FP32 9\nout labels INT64 9",
    PHOTO + "out y FP32 1 6 840\nmeta names {0: 'a', 1: \"b\"}\nmeta imgsz [64, 32]",
    PHOTO + "out last_hidden_state FP32 1 5 8\nmeta Image.BitmapPixelFormat Bgr8",
]


ENSEMBLE = """platform: "ensemble" max_batch_size: 4
input [{name: "i" data_type: TYPE_FP32 dims: 4}, {name: "b" data_type: TYPE_FP32 dims: 1}]
output [{name: "o" data_type: TYPE_FP32 dims: [2, 2] reshape {shape: 4}},
        {name: "n" data_type: TYPE_INT64 dims: 1}]
ensemble_scheduling { max_inflight_requests: 2 step [
  {model_name: "m" model_version: -1 input_map {key: "x" value: "t"}
   output_map [{key: "y" value: "o"}, {key: "z" value: "n"}]},
  {model_name: "m" model_version: 1 input_map [{key: "x" value: "i"}, {key: "b" value: "b"}]
   output_map {key: "y" value: "t"}}]}
"""


STATEFUL = """in s INT32 -1 1
in e FP32 -1
in r BOOL -1 1
in i UINT64 -1 1
in h FP32 -1 -1 2
in w BYTES -1 1
out y FP32 -1 -1 2
out v BYTES -1 1"""


def settings_seeds() -> Seeds:
    for file in sorted(ROOT.glob("tests/fuzz/settings/*")):
        for graph in GRAPHS if file.suffix == ".json" else GRAPHS[:1]:
            yield folder({"graph": graph, file.name: file.read_bytes(), "labels.txt": "a\r\nb \n"})
    yield from (folder({"graph": graph}) for graph in GRAPHS)
    stateful = (ROOT / "tests/fuzz/settings/sequences.pbtxt").read_bytes()
    yield folder({"graph": STATEFUL, "config.pbtxt": stateful})
    ocr = {"ocr": {"detector": "det", "direction": "cls", "recognizer": "rec"}, "instances": 2}
    yield folder({"graph": GRAPHS[0], "inferd.json": ocr})
    line = "in x FP32 -1 3 48 -1\nout y FP32 -1 -1 5"
    yield folder({"graph": line + "\nmeta character a"})
    for characters in "\na\n \nb\r\n", '["", "a", "b", "c", " "]':
        yield folder({"graph": line, "labels.txt": characters})
    for dims in "-1 4", "4", "-1":
        graph = f"in x FP32 {dims}\noptional b FP32 1\nout y FP32 {dims}\nout z INT64 -1"
        yield folder({"graph": graph, "config.pbtxt": ENSEMBLE})
    override = {
        "maxBatchSize": "4",
        "input": [{"name": "x", "data_type": 11, "dims": ["2", 2], "reshape": {"shape": [4]}}],
        "parameters": {"names": {"string_value": "a"}},
        "dynamic_batching": {"priority_queue_policy": {"1": {"timeout_action": "DELAY"}}},
        "model_metrics": {"metric_control": [{"histogram_options": {"buckets": [0.5]}}]},
    }
    yield folder({"graph": "in x FP32 -1 4\nout y FP32 -1 4", "request": override})
    for kind, keys in [
        ("DPT", {"keep_aspect_ratio": True, "ensure_multiple_of": 14, "do_pad": True}),
        ("Detr", {"size": {"max_height": 9, "max_width": 9}, "pad_size": 12}),
        ("Swin2SR", {"pad_size": 8}),
        ("PoolFormer", {"size": [9, 8], "crop_size": 7, "do_resize": True}),
    ]:
        processor = {"image_processor_type": f"{kind}ImageProcessor", **keys}
        yield folder(
            {"graph": "in x FP32 1 3 -1 -1\nout y FP32 1 4", "preprocessor_config.json": processor}
        )
    for labels in (
        '["a", "b"]',
        '{"0": ["n", "a"], "b": 1}',
        "# c\n{'a': 0}",
        "{0: 'a'}",
        "0 a\n1: b",
    ):
        yield from (folder({"graph": graph, "labels.txt": labels}) for graph in GRAPHS[:5])
    padding = {"inputs": {"x": {"axis": 1, "value": -1}}, "outputs": {"y": {"axis": 1}}}
    yield folder(
        {"graph": "in x INT8 -1 -1\nout y FP32 -1 -1", "inferd.json": {"padding": padding}}
    )
    server = {"port": 1, "max-body": "1.5MiB", "timeout": 0.5, "device": "cuda:0,1", "cors": ["*"]}
    yield folder({"arguments": "--config\nc\n--http-port=2\n--\nmodels", "c": server})
    yield folder({"arguments": "--drain-delay=5ms\n--provider-options\na=b,c=d\n--access-log"})
    yield folder({"keys": "# comment\r\n secret \n"})
    yield from (folder({"text": "é\r\n😀".encode(how)}) for how in ["utf-8-sig", "utf-16"])


def objects_seeds() -> Seeds:
    def ultralytics(task: str, *more: str) -> list[str]:
        return ["meta author Ultralytics", f"meta task {task}", "meta names ['a', 'b,c']", *more]

    def levels(**columns: int) -> list[str]:
        cells = {8: 16, 16: 4, 32: 1}
        return [f"out {k}_{s} FP32 1 {cells[s]} {n}" for k, n in columns.items() for s in cells]

    listed = ["out boxes FP32 -1 4", "out labels INT64 3", "out scores FP32 3"]
    for lines in [
        ultralytics("segment", "out y FP32 1 8 21", "out p FP32 1 2 -1 8"),
        ultralytics("pose", "meta kpt_shape [2, 3]", "out y FP16 1 12 -1"),
        ultralytics("obb", "out y FP32 1 7 21"),
        ultralytics("detect", "meta head RTDETRDecoder", "out y FP32 1 -1 6"),
        ["out output0 FP32 1 63 8"],
        ["out output FP32 1 21 8"],
        ["out output FP32 -1 7"],
        ["out dets FP32 1 -1 4", "out labels FP32 1 3 3", "out masks FP32 1 3 5 5"],
        ["out dets FP32 1 -1 5", "out labels INT64 1 3", "out masks FP32 1 3 5 5"],
        [f"out detection_{end}" for end in ("boxes FP32 -1 4", "scores FP32 3", "classes UINT8 3")],
        [*listed, "out masks FP32 3 1 32 32", "out points FP32 3 2 3"],
        levels(cls=1, obj=1, bbox=4, kps=10),
        levels(a=1, b=4, c=10),
    ]:
        graph = "\n".join(["in images FP32 1 3 32 32", *lines])
        yield sections(graph, "", b"\x40\x30\x03" + bytes(range(40, 128, 7)))
        yield sections(graph, "b,c, 0", b"\x20\x50\x03\x90\x91\xa0\xa8\x70\x7f")


def pull_seeds() -> Seeds:
    files = ["onnx/model.onnx", "onnx/model_fp16.onnx", "a/model.ort", "../b.onnx"]
    siblings = [{"rfilename": name} for name in files]
    listing = {"sha": "0a" * 20, "cardData": {"license": "mit"}, "siblings": siblings}
    whole = "HTTP/1.1 200 OK\nContent-Length: 9\n\n" + json.dumps(listing)
    for reference in ["hf:a/b", "hf:a/b@refs/pr/1:fp16", f"hf:a/b@{'0a' * 20}:a/model.ort"]:
        described = f'HTTP/2 200\nETag: W/"{"5c" * 32}"'
        yield folder({"reference": reference, "answer0": whole, "answer1": described})
    answers = [
        "HTTP/2 429\nRetry-After: 2\nX-Error-Code: GatedRepo",
        "HTTP/2 307\nLocation: https://hub.invalid/moved",
        "HTTP/2 200\nBroken\n\n ",
        whole.replace("200 OK", "206\nContent-Range: bytes 1-9/10"),
        f"HTTP/2 302\nLocation: https://a.invalid\nX-Linked-ETag: {'5c' * 32}\nX-Linked-Size: 7",
    ]
    yield folder({"reference": "hf:a/b"} | {f"answer{n}": text for n, text in enumerate(answers)})
    entry = {"source": "hf:a/b", "size": 1, "sha256": "5c" * 32, "licence": "MIT", "settings": {}}
    yield folder({"catalogue": {"mine": entry}})
    reader = {"licence": "MIT", "settings": {"ocr": {"detector": "mine", "recognizer": "u2net"}}}
    yield folder({"catalogue": {"mine": entry, "reader": reader}})
    yield folder({"weights": "data/a.bin"})


def texts_seeds() -> Seeds:
    tokenizer = {
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["C", 1], "sep": ["S", 2]},
        "model": {
            "type": "WordPiece",
            "unk_token": "U",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: n for n, word in enumerate(["U", "C", "S", "a", "##a", "é"])},
        },
    }
    inputs = "in input_ids INT64 -1 -1\nin attention_mask INT32 -1 -1\n"
    fixed = "in ids INT32 1 8\nin position_ids INT64 1 8\nin past_key_values.0 FP32 1 2 -1 2\n"
    labels = {"id2label": {"0": "O", "1": "B-X", "2": "E-X"}, "vocab_size": 6}
    pooling = {"pooling_mode": ["cls", "max"], "include_prompt": False}
    roberta = {"model_type": "roberta", "max_position_embeddings": 9, "pad_token_id": 1}
    prompts = {"prompts": {"q": "a "}, "default_prompt_name": "q"}
    settings = {"task": "embed", "pooling": "last", "normalize": 1, "max_tokens": 5, "prefix": "é"}
    modules = [{"type": "m.Pooling", "path": "1_Pooling"}, {"type": "m.Normalize"}]
    sides = {"padding_side": "left", "truncation_side": "left", "pad_token": {"content": "a"}}
    bodies = [
        {"text": "é aa, a", "dimensions": 2, "normalize": True, "prompt_name": "q"},
        {"text": ["a", ""], "text_pair": ["é", "a"], "top": 1, "truncation_direction": "left"},
        {"query": "a", "documents": ["aa", {"text": "é"}], "raw_scores": True, "truncate": False},
        {"input": ["a", "é"], "model": "m", "encoding_format": "base64", "inputs": "a"},
        {"query": "a", "texts": ["a"], "return_text": True, "documents": ["a"], "rank_fields": []},
        {"inputs": [["a"], ["a", "é"]], "input": [[1]], "add_special_tokens": False},
    ]
    models: list[tuple[str, dict[str, object]]] = [
        (inputs + "out last_hidden_state FP32 -1 -1 4", {"config.json": pooling}),
        (inputs + "out y FP16 -1 -1 -1", {"inferd.json": {"text": settings}}),
        (inputs + "out sentence_embedding FP32 -1 4", {"modules.json": modules}),
        (fixed + "out token_embeddings FP32 1 8 3", {"tokenizer_config.json": sides}),
        (inputs + "out logits FP32 -1 3", {"config.json": labels | roberta}),
        (inputs + "out logits FP32 -1 1", {"sentence_bert_config.json": {"max_seq_length": 6}}),
        (inputs + "out logits FP32 -1 -1 3", {"config.json": labels}),
    ]
    common = {"tokenizer.json": tokenizer, "config_sentence_transformers.json": prompts}
    for graph, files in models:
        for body in bodies:
            yield folder({"graph": graph, "body": body, "output": "\x03AZB" * 8, **files, **common})


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 | 128]) + varint(number // 128)


def protobuf(*members: tuple[int, int | bytes | str]) -> bytes:
    return b"".join(
        varint(field << 3) + varint(value)
        if isinstance(value, int)
        else varint(field << 3 | 2) + varint(len(encoded(value))) + encoded(value)
        for field, value in members
    )


def one_node(operator: str, *inputs: str) -> bytes:
    """Its inputs may be x, a float[n,4,?], and k, which is [1]."""
    shape = protobuf((1, protobuf((2, "n"))), (1, protobuf((1, 4))), (1, b""))
    x = protobuf((1, "x"), (2, protobuf((1, protobuf((2, shape))))))
    k = protobuf((1, 1), (2, 7), (7, 1), (8, "k"))
    axis = protobuf((1, "axis"), (3, 1))
    node = protobuf(*((1, name) for name in inputs), (2, "y"), (4, operator), (5, axis))
    return protobuf((7, protobuf((1, node), (5, k), (11, x), (12, protobuf((1, "y"))))))


def chain(opset: int, steps: str) -> bytes:
    """Each step is an operator, its one-letter inputs and its output, as in "Add:ab:c"."""
    shapes = {"w": [2, 2, 1, 1], "v": [2], "u": [2, 1, 1], "m": [16, 16]}
    parts = [(11, protobuf((1, "x"))), (12, protobuf((1, "y")))]
    parts.append((5, protobuf((1, 2), (2, 7), (7, 16), (7, 16), (8, "k"))))
    for name, dims in shapes.items():
        values = struct.pack("<f", 0.5) * math.prod(dims)
        if re.search(rf":\w*{name}", steps):
            parts.append((5, protobuf(*((1, d) for d in dims), (2, 1), (8, name), (9, values))))
    for operator, inputs, output in (step.split(":") for step in steps.split()):
        parts.append((1, protobuf(*((1, name) for name in inputs), (2, output), (4, operator))))
    return protobuf((1, 7), (7, protobuf(*parts)), (8, protobuf((2, opset))))


def onnx_seeds() -> Seeds:
    for steps in [
        "Conv:xwv:a BatchNormalization:avvvv:b Relu:b:c Conv:cw:d Add:cd:e Conv:ew:y",
        "Conv:xw:a Mul:au:b Sigmoid:b:c Mul:bc:d MaxPool:d:e Concat:ee:f Conv:fw:y",
        "Conv:xw:a ReduceMean:ak:b Conv:bw:c HardSigmoid:c:d Mul:ad:e Conv:ew:y",
        "Conv:xw:a Clip:avv:b Resize:bv:c Identity:c:d Conv:dw:e Pad:e:f Softmax:f:y",
        "Transpose:m:a Reshape:ak:b Gather:mx:c MatMul:cb:d Div:dv:e Gemm:emv:y",
        "Unsqueeze:vk:a ConvTranspose:xw:b Upsample:ba:c TopK:c:d Dropout:d:e Conv:ew:y",
    ]:
        yield from (chain(opset, steps) for opset in (9, 18))
    for source in sorted((ROOT / "graph/coupling").glob("*.c")):
        for operator in re.findall(r'{"(\w+)', source.read_text().partition("_rules[] =")[2]):
            yield from (one_node(operator, *inputs) for inputs in ["xk", "kk", "xxkkk"])
    for pattern in ["data/*models/*/1/model.onnx", "fuzz/models/*"]:
        yield from (file.read_bytes() for file in sorted((ROOT / "tests").glob(pattern)))


def fields(*values: int | str) -> bytes:
    """As ipc/message.h has them."""
    return b"".join(
        struct.pack("q", value) if isinstance(value, int) else value.encode() + b"\0"
        for value in values
    )


def runner_seeds() -> Seeds:
    kinds = (bytes([kind]) for kind in range(4, 20))
    step, finding, hardware, started, gauges, _, _, loaded, done, tuned = islice(kinds, 10)
    proving, dropped, renewing, crashed, poisoned, failed = kinds
    fp32, text = 11, 13

    def spec(name: str, *dims: int) -> bytes:
        return fields(name, fp32, 0, 0, 0, len(dims), *dims, *["n"] * len(dims))

    up = [b"c" + step + fields("starting"), b"c" + started + fields("1.24")]
    metadata = fields(2, "names", "['a', 'b']", "imgsz", "[32, 32]")
    for outputs in [[spec("y", 1, 6, 21)], [spec("logits", 1, 9, 3), spec("pred_boxes", 1, 9, 4)]]:
        graph = fields(1) + spec("x", 1, 3, -1, -1) + fields(len(outputs)) + b"".join(outputs)
        yield sections(*up, b"w" + loaded + graph + metadata + fields(5, 0, 1))
    ready = [*up, b"w" + loaded + fields(0, 1) + spec("y", -1) + fields(0, 5, 0, 1)]
    result = fields(text, 1, 1, 0, 8, fp32, 2, 1, 2, 8, 8, 1, 2, 3, 2, 1)
    yield sections(*ready, b"a\4\0\0\0text12345678", b"w" + done + result)
    yield sections(*ready, b"W" + done + b"\0\0\0", b"W" + struct.pack("I", len(result)) + result)
    best = fields(3, 2, 1, 3, 0, 12) * 2 + fields(1, 2, 3, 2, 1)
    yield sections(*ready, "b", b"a" + struct.pack("IIf", 4, 5, 0.5), b"w" + done + best)
    yield sections(*ready, b"c" + gauges + fields(1, 2, 3, 4), b"w" + crashed)
    yield sections(*ready, b"w" + failed + fields(1, "no"), b"w" + poisoned + fields("a fault"))
    notices = [proving + fields(2), dropped + fields(2, "stale"), renewing, tuned + fields(1, "")]
    yield sections(*ready, "t", *(b"w" + notice for notice in notices))
    yield sections(*up, b"w" + failed + fields(1, "no"))
    yield b"c" + failed + fields(6, "no")
    device = b"c" + hardware + fields(0, "a GPU", "GPU-1", 1, 2)
    yield sections("s", b"c" + finding + fields(2, "a", "b", "c", "d"), device, *up)


def tokenizer_seeds() -> Seeds:
    for n, file in enumerate(tokenizer_files()):
        yield bytes([n % 16, n % 3 * 7]) + sections(file, TEXT, "ab <m>")


def records_seeds() -> Seeds:
    tables = [
        ("in a_b FP32 -1 1\nin b BYTES -1 1\nin c INT64 -1\noptional d BOOL -1", ""),
        ("in X FP64 -1 3", '{"columns": ["a b", "b", "c"]}'),
        ("in X BYTES -1 -1", '{"columns": ["a b", "b", "c"], "missing_text": "?"}'),
        ("in X FP16 -1 3", ""),
        ("in X FP32 -1 -1 1", ""),
        ("in X FP32", ""),
    ]
    for graph, settings in tables:
        row = ["1" if "X BYTES" in graph else None, "x" if "BYTES" in graph else 2.5]
        row.append("3" if "X BYTES" in graph else 3)
        record = dict(zip(["a b", "b", "c"], row, strict=True))
        bodies = [
            {"instances": [row, record, {"X": row}], "params": []},
            {"instances": [[[1], [2]], [[3], [4]]]},
            {"dataframe_records": [record | {"d": True, "e": {"b64": "eA=="}}]},
            {"dataframe_split": {"data": [row, row], "columns": list(record), "index": [0, 1]}},
            {"inputs": {name: [value, value] for name, value in record.items()}},
        ]
        for body in [*map(json.dumps, bodies), ',a b,b,c\r\n0,,"1",+3.\n\n1,NA,.5,007', "0,1\n1,2"]:
            yield sections(graph, settings, body)


def spans_seeds() -> Seeds:
    lists = "Authorization=Basic%20a, b=%0a\nservice.name=a,b=%ff"
    sampler = "parentbased_traceidratio\n0.5"
    yield f"http://u:p@a.example/b/?c\n{lists}\n{sampler}\n100\n\nPOST /é\n\n\2\b\2"
    exporter = "opentelemetry,url=a.example,opentelemetry,resource=a=b,bsp_schedule_delay=5"
    yield "\n" * 6 + f"mode=opentelemetry,level=TIMESTAMPS,rate=2,count=-1,{exporter}\nx\n"


def trace_seeds() -> Seeds:
    def node(operator: str, start: int, duration: int) -> dict[str, object]:
        arguments = {"op_name": operator, "provider": "CPUExecutionProvider"}
        return {"cat": "Node", "name": "n", "ts": start, "dur": duration, "args": arguments}

    run = {"cat": "Session", "name": "model_run", "ts": 0, "dur": 90}
    yield json.dumps([run, node("Add", 12, 3), node("Loop", 10, 50), node("Add", 61, 2), run])


TARGETS = {
    "decoder": decoder_seeds,
    "grpc": message_seeds,
    "head": head_seeds,
    "http2": connection_seeds,
    "image": image_seeds,
    "inference": inference_seeds,
    "json": json_seeds,
    "objects": objects_seeds,
    "onnx": onnx_seeds,
    "pull": pull_seeds,
    "records": records_seeds,
    "runner": runner_seeds,
    "settings": settings_seeds,
    "spans": spans_seeds,
    "texts": texts_seeds,
    "tokenizer": tokenizer_seeds,
    "trace": trace_seeds,
    "upload": upload_seeds,
}

if __name__ == "__main__":
    for target, seeds in TARGETS.items():
        corpus = Path(sys.argv[1], target)
        corpus.mkdir(parents=True, exist_ok=True)
        for n, seed in enumerate(seeds()):
            (corpus / f"seed-{n}").write_bytes(encoded(seed))
