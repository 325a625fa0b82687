"""The jobs of a CI matrix, and whether each has left its report."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from endiff.config.yamlfile import read_text
from endiff.errors import EndiffError, UsageError
from endiff.gate.merge import require_one_input
from endiff.judge.result import Report


class MatrixJob(BaseModel):
    name: str
    host: str
    mlir: int
    shard: str
    arguments: str = ""  # for `check` or `gate`

    def made(self, report: Report) -> bool:
        index, count = report.shard or (1, 1)
        return self.host in report.hosts and (self.mlir, self.shard) == (report.mlir, f"{index}/{count}")


class MatrixJobs(BaseModel):
    include: Annotated[list[MatrixJob], Field(min_length=1)]


def matrix_text(hosts: Sequence[str], releases: Sequence[int], usual_release: int, shards: int) -> str:
    """With no `releases`, the jobs name none: each side of a gate then has that of its own endiff.yaml."""
    jobs = []
    for mlir in dict.fromkeys(releases or [usual_release]):
        for host in dict.fromkeys(hosts):
            for index in range(1, shards + 1):
                shard = f"{index}/{shards}"
                arguments = f"--host {host} --shard {shard}" + (f" --mlir {mlir}" if releases else "")
                jobs.append(
                    MatrixJob(name=f"{mlir}-{host}-{index}", host=host, mlir=mlir, shard=shard, arguments=arguments)
                )
    return json.dumps(MatrixJobs(include=jobs).model_dump())


def load_jobs(path: Path) -> list[MatrixJob]:
    try:
        return MatrixJobs.model_validate_json(read_text(path)).include
    except ValidationError as invalid:
        first = invalid.errors()[0]
        problem = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise UsageError(f"{path} is not a matrix: {problem}", "Give the output of `endiff matrix`.") from None


def by_release(jobs: Sequence[MatrixJob], reports: Mapping[str, Report]) -> list[dict[str, Report]]:
    """The reports of each MLIR release. Raises unless every job has a report, and every report a job."""
    if missing := [job.name for job in jobs if not any(map(job.made, reports.values()))]:
        raise EndiffError(
            f"there is no report of the {'jobs' if len(missing) > 1 else 'job'} {', '.join(missing)}",
            "A job that ends before it has judged anything leaves none: its log says why.",
        )
    releases: dict[int | None, dict[str, Report]] = {job.mlir: {} for job in jobs}
    for name, report in reports.items():
        if not any(job.made(report) for job in jobs):
            raise UsageError(f"{name} is not the report of any job of the matrix")
        releases[report.mlir][name] = report
    for of_release in releases.values():
        require_one_input(of_release)
    return list(releases.values())
