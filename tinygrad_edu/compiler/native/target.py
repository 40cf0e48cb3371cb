"""The processor that the code is for."""

from typing import NamedTuple

from ...errors import MissingExtra

try:
    import llvmlite.binding as llvm
    import platformdirs
except ImportError as error:
    raise MissingExtra.of("tg.compile", "fast") from error

__all__ = ["TARGET", "Target", "llvm", "platformdirs"]


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    @property
    def vector_bytes(self) -> int:
        return 64 if "+avx512f" in self.features else 32 if "+avx," in self.features else 16

    @property
    def registers(self) -> int:
        return 16 if self.triple.startswith("x86") and self.vector_bytes < 64 else 32


llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
TARGET = Target(
    llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
)
