"""Tests that each check of agent/runner/bionic/link_and_check.py rejects an invalid program."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "agent/runner/bionic/link_and_check.py"
STUB_SOURCE = "void* stderr; int getpid(void) { return 0; }"
VALID_SOURCE = "int getpid(void); int getrusage(void) { return getpid(); }"
COMPILER = ["gcc", "-x", "c", "-", "-x", "none", "-nostdlib", "-w", "-fno-builtin"]
LINKER_OPTIONS = "-Wl,--export-dynamic-symbol=getrusage,-z,max-page-size=16384"


class BionicChecksTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.compile_source(STUB_SOURCE, "-shared", "-fPIC", "-Wl,-soname,libc.so", "-o", "libc.so")

    def compile_source(self, source: str, *options: str) -> None:
        subprocess.run(
            [*COMPILER, *options],
            input=source,
            text=True,
            cwd=self.directory,
            check=True,
            timeout=60,
        )

    def check_program(self, source: str, *options: str) -> subprocess.CompletedProcess[str]:
        """Links a program whose _start evaluates `value`, which `source` defines."""
        source = f"{VALID_SOURCE}\n{source}\nlong _start(void) {{ return (long)(value); }}"
        command = [sys.executable, "-B", str(SCRIPT), *COMPILER, "-fPIC", "-pie", "./libc.so"]
        result = subprocess.run(
            [*command, LINKER_OPTIONS, *options, "-o", "program"],
            input=source,
            capture_output=True,
            text=True,
            cwd=self.directory,
            timeout=60,
        )
        self.assertEqual((self.directory / "program").exists(), result.returncode == 0)
        return result

    def assert_rejected(self, expected_message: str, source: str, *options: str) -> str:
        result = self.check_program(source, *options)
        self.assertEqual(result.returncode, 1)
        self.assertEqual(result.stderr.count(": rejected: "), 1, result.stderr)
        self.assertIn(expected_message, result.stderr)
        return result.stderr

    def test_accepts_listed_function_and_variable(self) -> None:
        result = self.check_program("extern void* stderr;\n#define value stderr")
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_rejects_unlisted_import_and_names_the_files_to_edit(self) -> None:
        source = "long sysconf(int);\n#define value sysconf(0)"
        message = self.assert_rejected("unlisted imports: sysconf\n", source)
        for name in ("imports.txt", "glibc_symbols.cc", "unsupported_symbols.cc"):
            self.assertIn(f"agent/runner/bionic/{name}", message)
            self.assertTrue(SCRIPT.with_name(name).is_file())

    def test_rejects_unlisted_weak_import(self) -> None:
        self.assert_rejected("unlisted imports: value\n", "__attribute__((weak)) void value();")

    def test_rejects_unexpected_export(self) -> None:
        self.assert_rejected("'value'", "int value;", "-Wl,--export-dynamic-symbol=value")

    def test_rejects_elf_tls(self) -> None:
        self.assert_rejected("ELF TLS", "__thread int value;", "-ftls-model=local-exec")

    def test_rejects_copy_relocation(self) -> None:
        source = "extern void* stderr;\n#define value stderr"
        result = self.check_program(source, "-fno-pic", "-no-pie")
        self.assertEqual(result.returncode, 1)
        self.assertIn("copy relocations, which bionic rejects: stderr", result.stderr)

    def test_rejects_4_kib_alignment(self) -> None:
        self.assert_rejected("aligned to 4096 bytes", "int value;", "-Wl,-z,max-page-size=4096")

    def test_rejects_glibc_dependency(self) -> None:
        self.compile_source("", "-shared", "-Wl,-soname,libm.so.6", "-o", "libm.so.6")
        self.assert_rejected("lacks: libm.so.6", "int value;", "-Wl,--no-as-needed", "./libm.so.6")


if __name__ == "__main__":
    unittest.main()
