"""Where the numbers of more than one byte lie in each kind of GGUF block. The names are ggml's."""

from endiff.audit.tensors import Field
from endiff.values.elements import element

_F16, _F32, _I16, _U16, _U32 = map(element, ("f16", "f32", "i16", "ui16", "ui32"))

PLAIN_TYPES = {
    "F16": "f16", "BF16": "bf16", "F32": "f32", "F64": "f64", "I8": "i8", "I16": "i16", "I32": "i32", "I64": "i64",
}  # fmt: skip

# IQ1_M, IQ2_XXS and IQ3_XXS are left out: ggml casts their bytes to words, and no big-endian layout is agreed.
BLOCK_FIELDS: dict[str, tuple[Field, ...]] = {
    "Q1_0": (Field("d", 0, _F16),),
    "Q4_0": (Field("d", 0, _F16),),
    "Q4_1": (Field("d", 0, _F16), Field("m", 2, _F16)),
    # ggml declares qh as four bytes, and its kernels, those for s390x too, load it as one word.
    "Q5_0": (Field("d", 0, _F16), Field("qh", 2, _U32)),
    "Q5_1": (Field("d", 0, _F16), Field("m", 2, _F16), Field("qh", 4, _U32)),
    "Q8_0": (Field("d", 0, _F16),),
    "Q2_K": (Field("d", 80, _F16), Field("dmin", 82, _F16)),
    "Q3_K": (Field("d", 108, _F16),),
    "Q4_K": (Field("d", 0, _F16), Field("dmin", 2, _F16)),
    "Q5_K": (Field("d", 0, _F16), Field("dmin", 2, _F16)),
    "Q6_K": (Field("d", 208, _F16),),
    "Q8_K": (Field("d", 0, _F32), Field("bsums", 260, _I16, 16)),
    "IQ1_S": (Field("d", 0, _F16), Field("qh", 34, _U16, 8)),
    "IQ2_XS": (Field("d", 0, _F16), Field("qs", 2, _U16, 32)),
    "IQ2_S": (Field("d", 0, _F16),),
    "IQ3_S": (Field("d", 0, _F16),),
    "IQ4_NL": (Field("d", 0, _F16),),
    "IQ4_XS": (Field("d", 0, _F16), Field("scales_h", 2, _U16)),
    "TQ1_0": (Field("d", 52, _F16),),
    "TQ2_0": (Field("d", 64, _F16),),
    "MXFP4": (),
    "NVFP4": (),
}
