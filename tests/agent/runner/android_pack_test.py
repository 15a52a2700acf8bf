"""deploy/android-pack, with fake NDKs. Arguments: an ONNX Runtime pack and an .onnx model."""

import json
import socket
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "deploy/android-pack"
# Each fake compiler is a shell script, whose first argument is the target and last the output.
RECORDING_COMPILER = 'for output; do :; done; echo "$@" > "$output"'
# For speed, this compiles the sources as one unit, without optimization.
HOST_COMPILER = """shift
for argument; do
  shift
  case $argument in *.cc) set -- "$@" -include ;; esac
  set -- "$@" "$argument"
done
exec g++ -x c++ /dev/null "$@" -O0 -U_FORTIFY_SOURCE -w"""
ARM64, ARM, HEXAGON = 183, 40, 164


def make_library(machine: int, content: bytes = b"") -> bytes:
    return b"\x7fELF".ljust(18, b"\0") + machine.to_bytes(2, "little") + content


class AndroidPackTest(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.pack = self.directory / "pack"
        self.make_ndk(RECORDING_COMPILER)

    def write_file(self, name: str, content: bytes) -> Path:
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def make_ndk(self, compiler: str, revision: int = 27) -> None:
        self.write_file("ndk/source.properties", f"Pkg.Revision = {revision}.0.1\r\n".encode())
        path = "ndk/toolchains/llvm/prebuilt/linux-x86_64/bin/clang++"
        self.write_file(path, f"#!/bin/sh\n{compiler}\n".encode()).chmod(0o755)

    def make_aar(self, name: str, entries: dict[str, bytes]) -> Path:
        with zipfile.ZipFile(self.directory / name, "w") as archive:
            for entry, content in entries.items():
                archive.writestr(entry, content)
        return self.directory / name

    def run_script(self, runtime: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        command = [SCRIPT, "--ndk", "ndk", "--output", "pack", "--runtime", runtime]
        return subprocess.run(
            [str(argument) for argument in (*command, *arguments)],
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=600,
        )

    def assert_rejected(self, message: str, *arguments: str | Path) -> None:
        result = self.run_script("litert", *arguments)
        self.assertEqual(result.returncode, 1)
        self.assertIn(message, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        self.assertFalse((self.pack / "pack.json").exists())

    def test_extracts_one_abi_from_an_aar(self) -> None:
        name = "libtensorflowlite_jni.so"
        aar = self.make_aar(
            "litert-1.4.1.aar",
            {
                f"jni/arm64-v8a/{name}": make_library(ARM64),
                f"jni/armeabi-v7a/{name}": make_library(ARM),
                "classes.jar": b"",
            },
        )
        skeleton = self.write_file("libSkel.so", make_library(HEXAGON))
        result = self.run_script("tflite", aar, "--abi", "armv7", skeleton)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertCountEqual(
            [path.name for path in self.pack.iterdir()],
            [name, "libSkel.so", "paddock-runner", "pack.json"],
        )
        self.assertEqual((self.pack / name).read_bytes(), make_library(ARM))
        self.assertEqual(
            json.loads((self.pack / "pack.json").read_text()),
            {
                "runtime": "tflite",
                "version": "1.4.1",
                "arch": "armv7",
                "library": name,
                "command": ["./paddock-runner", "tflite", f"./{name}", "1.4.1"],
                "env": {},
            },
        )
        flags = (self.pack / "paddock-runner").read_text().split()
        self.assertEqual(flags[0], "--target=armv7a-linux-androideabi24")
        self.assertIn("-static-libstdc++", flags)
        self.assertIn("-Wl,-z,max-page-size=16384", flags)
        self.assertNotIn("/usr/include", flags)

    def test_litert_aar_provides_tflite(self) -> None:
        aar = self.make_aar("litert-2.1.6.aar", {"jni/arm64-v8a/libLiteRt.so": make_library(ARM64)})
        result = self.run_script("tflite", aar)
        self.assertEqual(result.returncode, 0, result.stderr)
        command = json.loads((self.pack / "pack.json").read_text())["command"]
        self.assertEqual(command, ["./paddock-runner", "tflite", "./libLiteRt.so", "2.1.6"])
        self.assertNotIn("/bionic/startup.cc", (self.pack / "paddock-runner").read_text())

    def test_sources_compile_for_32_bit_arm(self) -> None:
        # Checks only the syntax, with GCC's cross compiler. Like Clang, it must reject narrowing.
        compiler = HOST_COMPILER.replace("exec g++", "arm-linux-gnueabihf-g++").removesuffix(" -w")
        self.make_ndk(f"{compiler} -fsyntax-only -Werror=narrowing || exit\n{RECORDING_COMPILER}")
        library = self.write_file("libLiteRt.so", make_library(ARM))
        result = self.run_script("litert", library, "--abi", "armv7")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_rejects_invalid_libraries(self) -> None:
        valid_library = self.write_file("libLiteRt.so", make_library(ARM64))
        glibc = self.write_file("linux/libLiteRt.so", make_library(ARM64, b"\0libc.so.6\0"))
        self.assert_rejected("absent.so: No such file", "absent.so")
        self.assert_rejected("not a valid .aar", self.write_file("cut.aar", b"PK"))
        self.assert_rejected("its ABIs: x86", self.make_aar("a.aar", {"jni/x86/libLiteRt.so": b""}))
        self.assert_rejected("is not a library", self.write_file("notes.txt", b"text"))
        self.assert_rejected("not built for armv7", valid_library, "--abi", "armv7")
        self.assert_rejected("needs libLiteRt.so", self.write_file("libA.so", make_library(ARM64)))
        self.assert_rejected("two different libraries", valid_library, glibc)
        self.assert_rejected("Linux with glibc", glibc)

    def test_rejects_invalid_toolchain_and_output(self) -> None:
        valid_library = self.write_file("libLiteRt.so", make_library(ARM64))
        self.assert_rejected("is not an NDK", valid_library, "--ndk", ".")
        self.assert_rejected("install nlohmann-json3-dev", valid_library, "--headers", ".")
        self.assert_rejected("is in use", valid_library, "--output", "ndk")
        self.make_ndk("exit 1")
        self.assert_rejected("could not build the runner", valid_library)
        self.make_ndk(RECORDING_COMPILER, revision=25)
        self.assert_rejected("use r26 or later", valid_library)

    def test_prefers_runtime_headers_from_the_headers_option(self) -> None:
        library = self.write_file("libLiteRt.so", make_library(ARM64))
        for header in ("nlohmann/json.hpp", "stb/stb_image.h"):
            self.write_file(f"include/{header}", b"")
        self.write_file("include/onnxruntime/onnxruntime_c_api.h", b"supplied header\n")
        # The include directory is also the output's directory.
        self.make_ndk(
            'for output; do :; done; cd "$(dirname "$output")" && '
            'cat onnxruntime/onnxruntime_c_api.h tensorflow/lite/core/c/c_api.h > "$output"'
        )
        result = self.run_script("litert", library, "--headers", "include")
        self.assertEqual(result.returncode, 0, result.stderr)
        included_text = (self.pack / "paddock-runner").read_text()
        self.assertTrue(included_text.startswith("supplied header\n"))
        self.assertIn("TfLiteInterpreterInvoke", included_text)

    def test_pack_built_with_host_compiler_runs(self) -> None:
        own_pack, model = Path(sys.argv[1]), sys.argv[2]
        arch = json.loads((own_pack / "pack.json").read_text())["arch"]
        self.make_ndk(HOST_COMPILER)
        result = self.run_script("onnxruntime", own_pack / "libonnxruntime.so", "--abi", arch)
        self.assertEqual(result.returncode, 0, result.stderr)

        manifest = json.loads((self.pack / "pack.json").read_text())
        client_socket, runner_socket = socket.socketpair()
        client_socket.settimeout(60)
        command = ["/bin/sh", "-c", 'exec "$@" 3<&0', "sh", *manifest["command"]]
        with (
            runner_socket,
            subprocess.Popen(
                command, cwd=self.pack, env=manifest["env"], stdin=runner_socket.fileno()
            ),
            client_socket,
            client_socket.makefile() as replies,
        ):
            for message in ({"op": "load", "model": model}, {"op": "run"}, {"op": "outputs"}):
                client_socket.sendall(f"{json.dumps(message)}\n".encode())
                reply = json.loads(replies.readline())
                self.assertNotIn("error", reply)
        self.assertEqual(len(reply["top"]), 5)


if __name__ == "__main__":
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
