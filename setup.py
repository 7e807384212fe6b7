"""Builds the Cython kernels. Each names its C files in a `# distutils: sources` line."""

import os
import platform
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Fused multiply-adds would make a seed's run depend on the instruction set.
FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fvisibility=hidden", "-Wno-psabi"]

# The baseline of 64-bit Arm includes NEON. Keep in step with csrc/isa.h.
INSTRUCTION_SETS = {"baseline": []}
if platform.machine() == "x86_64":
    AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
    INSTRUCTION_SETS["avx2"] = AVX2
    INSTRUCTION_SETS["avx512"] = [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw"]

CHECK_BOUNDS = os.environ.get("CRNFAST_DEBUG") == "1"


class BuildPerInstructionSet(build_ext):
    """Compiles the files of csrc/simd/ once for each instruction set, and links all the copies."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, ext: Extension) -> None:
        simd = [source for source in ext.sources if source.startswith("csrc/simd/")]
        ext.sources = [source for source in ext.sources if source not in simd]
        ext.depends += simd
        for isa, flags in INSTRUCTION_SETS.items():
            ext.extra_objects += self.compiler.compile(
                simd,
                output_dir=str(Path(self.build_temp, ext.name, isa)),
                macros=[("CRN_ISA", isa)],
                include_dirs=ext.include_dirs,
                extra_postargs=FLAGS + flags,
            )
        super().build_extension(ext)


setup(
    cmdclass={"build_ext": BuildPerInstructionSet},
    ext_modules=cythonize(
        [Extension("*", ["crnfast/**/*.pyx"], include_dirs=["csrc"], extra_compile_args=FLAGS)],
        build_dir="build/cython-checked" if CHECK_BOUNDS else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECK_BOUNDS,
            "initializedcheck": CHECK_BOUNDS,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
