"""Trains a byte-level transformer with one process for each Slurm task, and resumes from its checkpoint.

On USR1, which Slurm sends shortly before the time limit, it saves a checkpoint and requeues its job.
"""
import argparse
import os
import pydoc_data.topics
import signal
import subprocess
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

CONTEXT, WIDTH, BATCH, BYTES = 32, 64, 16, 256
# Two texts that come with Python, so that nothing has to be downloaded.
TEXTS = {
    "english": lambda: "".join(pydoc_data.topics.topics.values()).encode(),
    "python": lambda: Path(argparse.__file__).read_bytes(),
}


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(BYTES, WIDTH)
        self.positions = nn.Embedding(CONTEXT, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, BYTES)

    def forward(self, windows):
        """The loss in predicting each byte of the windows from those before it."""
        mask = nn.Transformer.generate_square_subsequent_mask(CONTEXT, device=windows.device)
        hidden = self.layers(self.tokens(windows[:, :-1]) + self.positions.weight, mask, is_causal=True)
        return nn.functional.cross_entropy(self.head(hidden).transpose(1, 2), windows[:, 1:])


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="for checkpoint.pt, and in the end model.pt")
    parser.add_argument("--text", required=True, help=f"a file, or one of: {', '.join(TEXTS)}")
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--start-from", type=Path, help="the model.pt of an earlier training")
    parser.add_argument("--save-every", type=int, default=50)
    return parser.parse_args()


def read_text(name):
    """The part to train on, and the tenth that is held out."""
    content = TEXTS[name]() if name in TEXTS else Path(name).read_bytes()
    held_out = len(content) // 10
    if held_out <= CONTEXT:
        raise SystemExit(f"{name} is too short: it needs {10 * (CONTEXT + 1)} bytes")
    text = torch.frombuffer(bytearray(content), dtype=torch.uint8)
    return text[:-held_out], text[-held_out:]


def sample(text, count, seed):
    """The seed decides the batch, so a training that resumes sees what it would have seen."""
    starts = torch.randint(len(text) - CONTEXT, (count, 1), generator=torch.Generator().manual_seed(seed))
    return text[starts + torch.arange(CONTEXT + 1)].long()


def join_ranks():
    """Connects the tasks, and gives this one's device."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["SLURM_LOCALID"]) % torch.cuda.device_count())
        torch.cuda.set_device(device)
    backend = "nccl" if device.type == "cuda" else "gloo"
    dist.init_process_group(backend, rank=int(os.environ["SLURM_PROCID"]), world_size=int(os.environ["SLURM_NTASKS"]))
    return device


def save(state, path):
    """A job that is killed meanwhile leaves the previous file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    torch.save(state, draft)
    draft.replace(path)


def restore(model, optimizer, checkpoint, start_from):
    """Gives the number of steps done. Only rank 0 reads files, so the nodes need share none."""
    state = [{"step": 0}]
    if dist.get_rank() == 0 and checkpoint.exists():
        state = [torch.load(checkpoint, map_location="cpu")]
    elif dist.get_rank() == 0 and start_from:
        state[0]["model"] = torch.load(start_from, map_location="cpu")
    dist.broadcast_object_list(state)
    for name, part in (("model", model), ("optimizer", optimizer)):
        if name in state[0]:
            part.load_state_dict(state[0][name])
    return state[0]["step"]


def on_any_rank(condition, device):
    votes = torch.tensor(int(condition), device=device)
    dist.all_reduce(votes)
    return votes.item() > 0


def main():
    signals = []
    signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))
    arguments = parse_arguments()
    training, held_out = read_text(arguments.text)
    device = join_ranks()
    rank, ranks = dist.get_rank(), dist.get_world_size()
    torch.manual_seed(0)
    model = LanguageModel().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    checkpoint = arguments.folder / "checkpoint.pt"
    done = restore(model, optimizer, checkpoint, arguments.start_from)
    averaged = nn.parallel.DistributedDataParallel(model)

    def report(event):
        with torch.no_grad():
            loss = model(sample(held_out, 128, seed=0).to(device)).item()
        print(f"{arguments.folder.name}: {event}, held-out loss {loss:.4f}")

    if rank == 0:
        report(f"{'resumed' if done else 'started'} at step {done} with {ranks} ranks on {device.type}")
    for step in range(done + 1, arguments.steps + 1):
        optimizer.zero_grad()
        averaged(sample(training, BATCH, seed=step * ranks + rank).to(device)).backward()
        optimizer.step()
        must_leave = on_any_rank(bool(signals), device)
        if rank == 0 and (must_leave or step % arguments.save_every == 0 or step == arguments.steps):
            save({"step": step, "model": model.state_dict(), "optimizer": optimizer.state_dict()}, checkpoint)
            report(f"saved step {step}")
        if must_leave:
            if rank == 0:
                subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=True)
            while True:  # Until Slurm ends the task. To exit would let the script go on.
                signal.pause()
    if rank == 0:
        save(model.state_dict(), arguments.folder / "model.pt")
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
