"""Find the kinds of constant that MLIR itself gets wrong, so that a variant does not blame them on a pass."""

from collections.abc import Iterable, Mapping, Sequence

from endiff import releases
from endiff.cases.model import Case, scratch_name
from endiff.cases.probes import probes
from endiff.judge.result import Cell, Finding
from endiff.judge.variants import faults_of_sample, is_packaged_fault
from endiff.plan.cells import Planned
from endiff.run.engine import Engine, open_engine
from endiff.run.session import Tuning
from endiff.sharpen.origin import Sharpening
from endiff.sharpen.samples import Sample
from endiff.toolchains.model import Supplier


class OwnFaults:
    """A fault is MLIR's own only if Debian's tools have that very fault. Any other is the variant's to show."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._known: dict[Sample, tuple[Finding, ...]] = {}

    def find(self, variant: Case, samples: Iterable[Sample]) -> Mapping[Sample, tuple[Finding, ...]]:
        cases = {sample: _make_case(variant, sample) for sample in samples if sample not in self._known}
        tested = _check(self._engine, cases)
        faults = {sample: faults_of_sample(sample.description, cells) for sample, cells in tested.items()}
        doubtful = {sample: case for sample, case in cases.items() if faults[sample] and not self._is_stock(case)}
        for sample, packaged in self._check_packaged(doubtful).items():
            if not is_packaged_fault(tested[sample], packaged):
                faults[sample] = ()
        self._known |= faults
        return self._known

    def _is_stock(self, case: Case) -> bool:
        toolchains = self._engine.toolchains.values()
        tools = [step.tool for step in case.steps if step.is_tool]
        return all(each.suppliers.get(tool) is Supplier.STOCK for each in toolchains for tool in tools)

    def _check_packaged(self, cases: Mapping[Sample, Case]) -> dict[Sample, Sequence[Cell]]:
        """On the usual host of each byte order, since Debian has no packages for some."""
        if not cases:
            return {}
        config, runner = self._engine.config, self._engine.session.runner
        release = min(toolchain.mlir for toolchain in self._engine.toolchains.values())
        if release not in config.repositories:
            release = releases.nearest_packaged(release)
        packaged = config.with_packaged_tools().model_copy(update={"hosts": (), "mlir": release})
        with open_engine(packaged, Tuning(jobs=1, cache=runner.cache is not None, warm=runner.warm)) as engine:
            return _check(engine, cases)


def _check(engine: Engine, cases: Mapping[Sample, Case]) -> dict[Sample, Sequence[Cell]]:
    """Each sample's cells, one for each host."""
    hosts = engine.compared_hosts
    planned = [Planned(case, (host,), None) for case in cases.values() for host in hosts]
    cells = engine.check(planned) if planned else []
    return {sample: cells[at * len(hosts) : (at + 1) * len(hosts)] for at, sample in enumerate(cases)}


def _make_case(variant: Case, sample: Sample) -> Case:
    steps = probes(scratch_name(variant.path), "mlir", has_blobs=False)[sample.probe]
    sharpening = Sharpening(variant.pipeline, sample.description, sample.text)
    return Case(variant.name, variant.path, variant.key, sample.probe, steps, origin=sharpening)
