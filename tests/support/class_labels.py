"""Tables whose labels have class names, as Hugging Face's `datasets` describes them."""

import json

import pyarrow as pa

from support.archives import JPEG


def labelled(labels, names=None):
    table = pa.table({"image": [JPEG] * len(labels), "label": labels})
    features = {"label": {"_type": "ClassLabel", "names": names}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return table.replace_schema_metadata(metadata if names else None)
