"""The pair network: from the cues of all pairs of a block's cells, to who talks in which.

For a cell a, call its "leader" the talker who is strongest in it. For each pair of cells (a, s) the network
gives the log odds that a's leader talks in s, and that a and s have the same leader. For each cell it gives
the log odds that it has a leader, and that at least one, two and three people talk.
"""

import torch
from torch import Tensor, nn

WIDTH, HEADS, LAYERS = 32, 2, 4


class Layer(nn.Module):
    """Looks at neighbouring pairs, at the mirrored pair, and at what the cells that resemble a know of s."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.neighbours = nn.Conv2d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation, groups=WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.project = nn.Linear(WIDTH, HEADS + 16)
        self.own = nn.Linear(WIDTH, 2 * WIDTH)
        self.gathered = nn.Linear(24, 2 * WIDTH, bias=False)
        self.cells = nn.Linear(2 * WIDTH, 4 * WIDTH, bias=False)
        self.out = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, pairs: Tensor) -> Tensor:
        """(1, a, s, WIDTH) to the same."""
        x = self.norm(pairs + self.neighbours(pairs.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))[0]
        cells = x.shape[0]
        projected = self.project(x).permute(2, 0, 1).contiguous()
        attention, values, mirrored = projected.split([HEADS, 8, 8])
        attention = torch.softmax(2 * attention, dim=-1)[:, None]
        values = values.reshape(HEADS, -1, cells, cells)
        through_a = attention @ values
        through_s = through_a @ attention.transpose(-1, -2)
        gathered = torch.cat([through_a.flatten(0, 1), through_s.flatten(0, 1), mirrored.transpose(-1, -2)])
        of_a, of_s = self.cells(torch.cat([x.mean(dim=0), x.mean(dim=1)], dim=-1)).chunk(2, dim=-1)
        hidden = self.own(x) + self.gathered(gathered.permute(1, 2, 0)) + of_a[:, None] + of_s
        return pairs + self.out(torch.relu(hidden))


class PairNetwork(nn.Module):
    def __init__(self, pair_cues: int, single_cues: int) -> None:
        super().__init__()
        self.singles = nn.Sequential(
            nn.Conv1d(single_cues, WIDTH, 5, padding=2), nn.ReLU(), nn.Conv1d(WIDTH, 3 * WIDTH, 3, padding=1)
        )
        self.pairs = nn.Linear(pair_cues + 3, WIDTH)
        self.layers = nn.Sequential(*(Layer(dilation) for dilation in (1, 2, 1, 3)[:LAYERS]))
        self.pair_odds = nn.Linear(WIDTH, 2)
        self.cell_odds = nn.Sequential(
            nn.Conv1d(3 * WIDTH, WIDTH, 3, padding=1), nn.ReLU(), nn.Conv1d(WIDTH, 4, 3, padding=1)
        )

    def forward(self, pairs: Tensor, singles: Tensor) -> tuple[Tensor, Tensor]:
        """(cues, a, s) and (cues, cells) to (2, a, s) and (4, cells)."""
        index = torch.arange(pairs.shape[1], dtype=torch.float32)
        apart = (index - index[:, None]).abs()
        times = torch.stack([torch.exp(-apart / 1.5), torch.exp(-apart / 8), torch.log1p(apart) / 3])
        of_a, of_s, own = self.singles(singles[None])[0].t().chunk(3, dim=-1)
        x = self.pairs(torch.cat([3 * pairs, times]).permute(1, 2, 0)) + of_a[:, None] + of_s
        x = self.layers(x[None])[0]
        summary = torch.cat([own, x.mean(dim=0), x.mean(dim=1)], dim=-1)
        return self.pair_odds(x).permute(2, 0, 1), self.cell_odds(summary.t()[None])[0]
