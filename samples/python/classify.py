"""Names what is in each picture of a folder: python classify.py FOLDER [--model NAME]

The DataLoader's workers only read files. The main process decodes them, on the GPU if there is one, while the model
works on the batch before. It needs torch and transformers.
"""

import argparse
import itertools
import sys
from pathlib import Path

import gpufilter as gf
import torch
import transformers


class Files:
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(path for path in folder.rglob("*") if path.is_file())

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Path, bytes]:
        return self.paths[index], self.paths[index].read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="google/vit-base-patch16-224", help="on the Hugging Face hub, or a folder")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = transformers.AutoModelForImageClassification.from_pretrained(arguments.model).to(device)
    pre = gf.from_hf(transformers.AutoImageProcessor.from_pretrained(arguments.model, backend="pil"), orient=True)

    loader = torch.utils.data.DataLoader(Files(arguments.folder), batch_size=64, num_workers=2, collate_fn=list)
    for_names, for_pixels = itertools.tee(loader)
    batches = pre.stream(([data for _, data in files] for files in for_pixels), device=device)
    for files, batch in zip(for_names, batches, strict=True):
        with torch.inference_mode():
            best = model(pixel_values=torch.from_dlpack(batch)).logits.argmax(dim=1).tolist()
        for index, (path, _) in enumerate(files):
            if index in batch.errors:
                print(f"{str(path)!r}: {batch.errors[index]}", file=sys.stderr)
            else:
                print(f"{str(path)!r}: {model.config.id2label[best[index]]}")


if __name__ == "__main__":
    main()
