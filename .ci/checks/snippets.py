"""Checks every fenced block and every relative link of README.md, CHANGELOG.md and docs/.

    .ci/checks/snippets.py [PAGE...]

| Block  | Check |
| sh     | Runs, in a folder for its page with the files of `lay_out`, and only TOOLS on the PATH. |
|        | `make`, `apt` and `pip` are only checked, and so is all of a block that TOO_LONG matches. |
| text   | Its lines were printed, in this order, by the block that ran before it. |
| c, cpp | With a `main`, it is the program.c or program.cpp that its page builds and runs. |
|        | The others are compiled together, among the names of CONTEXT. |
| python | If it imports neuma, it runs by itself in that folder. Else it parses, and uses only |
|        | names that the oracles, which run it with PyTorch, use too. |
| cmake  | It is configured against the package files. |
| math   | Its brackets pair up, and its commands are known. |

A block of any other kind fails. A lesson's commands must also draw each picture that it shows.
"""

import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ["DATA"]).resolve()

TOO_LONG = {
    "docs/results.md": "",  # `make reproduce` runs these.
    "docs/install.md": "",  # install.sh does the same.
    "docs/recipes.md": "--credit|--test-share 0",  # The shipped models' trainings.
    "docs/web.md": "http.server",  # It never ends. web.py serves the page.
}
LINKS_ONLY = "course/README.md"  # course.py checks its blocks.
TIMINGS = "docs/course/13-speed.md"  # Its numbers, and its instruction sets, are one machine's.
TOOLS = (
    "as c++ cat cc cp cut echo ffmpeg grep head ld ln ls mkdir mv paste sed seq sort tail tee uniq"
)
NEVER_RUN = ["make", "apt", "pip"]
STUBS = [*NEVER_RUN, "neuma", "cc", "c++", "pkg-config", "python3", "sh"]

# Stands in for a program: notes its folder and arguments, and for a compiler makes its output.
STUB = """#!/bin/bash
{ printf '%s\\0' "$PWD" "${0##*/}" "$@"; echo; } >>"$CALLS"
if [[ ${0##*/} == c++ && ${*: -2:1} == -o ]]; then cp "$0" "${*: -1}"; fi
"""

HEADERS = """audio/beat_matrix audio/wav_writer midi/edit midi/file midi/tempo_map nn/layers nn/model
    tasks/catalogue tasks/embed/audio_stream tasks/experiment tasks/shipped api/command
    nn/exchange/onnx_import nn/named_session base/host"""
CONTEXT = """
using namespace neuma;
template <class... Values> void use(const Values&...);
void show(const char* label);
extern nn::Tensor x, unseen;
extern std::vector<int> labels;
extern std::vector<double> tempos;
extern std::span<const float> samples, interleaved;
extern std::string bytes;
extern std::size_t shown_label;
"""
MATH = """approx bar beta cdot cos ell epsilon eta frac gamma ge hat int ldots le left leftarrow ln log
    max mid mu odot partial phi pi pm prod propto qquad quad right sigma sim sin sqrt sum tanh tau
    text times top"""


class Miss(Exception):
    pass


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str


def parse(page: str) -> tuple[list[Block], str]:
    """The page's blocks, and the rest of its text with their lines left empty."""
    blocks: list[Block] = []
    prose = []
    fence = indent = ""
    for number, line in enumerate((ROOT / page).read_text("utf-8").splitlines(), 1):
        mark = re.fullmatch(r"([ >]*)(```+|~~~+)(.*)", line)
        prose.append("" if fence or mark else line)
        if fence and line.strip(" >") == fence:
            fence = ""
        elif fence:
            blocks[-1].text += line.removeprefix(indent) + "\n"
        elif mark:
            indent, fence = mark[1], mark[2]
            blocks.append(Block(page, number, mark[3].strip(), ""))
    if fence:
        blocks[-1].language = "unclosed"
    return blocks, "\n".join(prose)


def anchors_of(page: Path) -> set[str]:
    seen: Counter[str] = Counter()
    anchors = set()
    for heading in re.findall(r"^#+ (.*)", parse(str(page))[1], re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        anchors.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return anchors


def links_in(prose: str) -> list[str]:
    targets = re.findall(r"\]\(([^)]*)\)", re.sub(r"`[^`\n]*`", "", prose))
    return [target for target in targets if not re.match(r"https?://", target)]


def check_link(page: str, link: str, tracked: set[str]) -> None:
    path, _, anchor = link.partition("#")
    target = os.path.normpath(Path(page).parent / path) if path else page
    if target not in tracked and not any(name.startswith(target + "/") for name in tracked):
        raise Miss(f"the link {link} leads to no file in git")
    if anchor and not (target.endswith(".md") and anchor in anchors_of(ROOT / target)):
        raise Miss(f"the link {link} leads to no heading")


def check_math(text: str) -> None:
    unknown = set(re.findall(r"\\([a-zA-Z]+)", text)) - set(MATH.split())
    if unknown:
        raise Miss(f"unknown commands in {text.strip()}: {unknown}")
    for opening, closing in [("{", "}"), (r"\(", r"\)"), (r"\\left\b", r"\\right\b")]:
        if len(re.findall(opening, text)) != len(re.findall(closing, text)):
            raise Miss(f"unpaired {opening} in {text.strip()}")


def check_python(text: str) -> None:
    oracles = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/oracles/*.py"))
    for node in ast.walk(ast.parse(text)):
        for field in ("attr", "module", "name"):
            name = getattr(node, field, None)
            if name and not re.search(rf"\b{re.escape(name)}\b", oracles):
                raise Miss(f"no oracle uses {name}")


def run(command: list[str] | str, folder: Path, **variables: str) -> str:
    words = [BASH, "-euo", "pipefail", "-c", command] if isinstance(command, str) else command
    done = subprocess.run(
        words,
        cwd=folder,
        env=os.environ | {"OMP_NUM_THREADS": "1"} | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=300,
        check=False,
    )
    if done.returncode != 0:
        raise Miss(f"status {done.returncode}\n{done.stdout[-500:]}{done.stderr[-2000:]}")
    return done.stdout


BASH = shutil.which("bash") or "bash"


def lay_out(work: Path) -> None:
    """Makes the files that the pages speak of, the folders of tools, and a package without code."""
    for folder in ("files", "tools", "stubs/examples", "package/lib/cmake/neuma", "empty"):
        (work / folder).mkdir(parents=True)
    for name in TOOLS.split():
        (work / "tools" / name).symlink_to(shutil.which(name) or name)
    (work / "tools/neuma").symlink_to(ROOT / "neuma")
    examples = [f"stubs/examples/{path.stem}" for path in ROOT.glob("examples/*.c*")]
    for name in [*examples, *(f"stubs/{n}" for n in STUBS), *(f"tools/{n}" for n in NEVER_RUN)]:
        (work / name).write_text(STUB)
        (work / name).chmod(0o755)

    found = re.search(r'release = "((.*)\..*)"', (ROOT / "base/version.h").read_text())
    assert found
    for template in ROOT.glob("scripts/package/*.in"):
        text = template.read_text().replace("@VERSION@", found[1]).replace("@SERIES@", found[2])
        (work / "package/lib/cmake/neuma" / template.stem).write_text(text)
    (work / "package/include").mkdir()

    script = (ROOT / ".ci/checks/snippet_files.bash").read_text()
    run(script, work / "files", DATA=str(DATA), PYTHON=sys.executable)


class Reader:
    """Follows one page from top to bottom, in a folder of its own."""

    def __init__(self, page: str, work: Path) -> None:
        self.page, self.work = page, work
        self.is_lesson = page.startswith("docs/course/")
        self.folder = work / page.replace("/", "-")
        self.blocks, self.prose = parse(page)
        self.output = ""
        self.counts: Counter[str] = Counter()
        # Long commands are about whole data sets, not the small folders.
        small = shutil.ignore_patterns(*(["music", "songs"] if page in TOO_LONG else []))
        shutil.copytree(work / "files", self.folder, symlinks=True, ignore=small)
        ours = [ROOT / name for name in "bench build .ci course folds scripts tasks tests".split()]
        for path in [*DATA.iterdir(), *ours]:
            if not (self.folder / path.name).exists():
                (self.folder / path.name).symlink_to(path)

    def check(self, block: Block) -> str:
        """Says what was done."""
        match block.language:
            case "sh":
                return self.shell(block.text)
            case "text":
                self.compare(block.text)
                return "output, compared"
            case "c" | "cpp" if is_program(block):
                name = f"program.{block.language}"
                if not any(b.language == "sh" and f" {name} " in b.text for b in self.blocks):
                    raise Miss(f"no shell block builds this {name}")
                (self.folder / name).write_text(block.text)
                return "C or C++, built and run"
            case "cpp":
                return "C++, compiled"  # By `compile_fragments`.
            case "python" if re.search(r"^(import|from) neuma", block.text, re.MULTILINE):
                program = [sys.executable, "-c", block.text]
                self.output = run(program, self.folder, PYTHONPATH=str(ROOT / "python"))
                return "Python, run"
            case "python":
                check_python(block.text)
                return "Python, checked against the oracles"
            case "cmake":
                start = "cmake_minimum_required(VERSION 3.18)\nproject(app C CXX)\nadd_executable(app app.c)\n"
                start += f'set(NEUMA_URL "{ROOT.as_uri()}")\nset(NEUMA_COMMIT HEAD)\n'
                (self.folder / "CMakeLists.txt").write_text(start + block.text)
                run(
                    ["cmake", "-B", "made", f"-DCMAKE_PREFIX_PATH={self.work}/package"], self.folder
                )
                return "CMake, configured"
            case "math":
                check_math(block.text)
                return "math, checked"
        raise Miss(f'no check for a block of the kind "{block.language}"')

    def shell(self, text: str) -> str:
        dry = self.page in TOO_LONG and re.search(TOO_LONG[self.page], text)
        for name in ("neuma", "examples"):
            (self.folder / name).unlink(missing_ok=True)
            (self.folder / name).symlink_to((self.work / "stubs" if dry else ROOT) / name)
        calls = self.folder / "calls"
        calls.write_text("")
        path = f"{self.work}/stubs:" * bool(dry) + f"{self.work}/tools"
        # `set -e` overlooks a failure before `&&`, or within `$(...)`. A stub prints nothing for a
        # later `grep` to find, so a dry run is judged by what it prints on standard error.
        script = re.sub(r" && (?=[^()]*$)", "; ", text, flags=re.MULTILINE)
        if dry:
            script = (
                f'set +e; errors=$({{\n{text}\n}} 2>&1 >/dev/null); echo $errors; [ -z "$errors" ]'
            )
        self.output = ""
        self.output = run(script, self.folder, PATH=path, CALLS=str(calls))
        records = calls.read_text().split("\0\n")[:-1]
        for record in records:
            folder, name, *words = record.split("\0")
            try:
                self.check_call(Path(folder), name, words)
            except Miss as miss:
                raise Miss(f"{shlex.join([name, *words])}: {miss}") from None
        if dry:
            return "shell, only checked"
        return "shell, run but for make, apt or pip" if records else "shell, run"

    def check_call(self, folder: Path, name: str, words: list[str]) -> None:
        """Checks a call that a stub took against the real program."""
        if name == "neuma":
            # Where its input is missing, a right call ends with status 1, and a wrong one with 2.
            run(f"{shlex.join([str(ROOT / name), *words])} || [ $? = 1 ]", self.work / "empty")
            paths = words[2].split(",") if words[0] in ("train", "eval", "predict") else []
        elif name in ("cc", "c++"):
            run([name, "-###", *(word for word in words if "/.local/" not in word)], folder)
            paths = []
        elif name == "pkg-config":
            run([name, *words], folder, PKG_CONFIG_PATH=f"{self.work}/package/lib/cmake/neuma")
            paths = []
        elif name == "make":
            check_make(words)
            paths = []
        elif name == "pip":  # python.sh builds and installs the wheel.
            run([sys.executable, "-m", "pip", *words, "--help"], folder)
            paths = []
        elif name == "python3" and words[:1] == ["-m"]:
            run([sys.executable, *words, "--help"], folder)
            paths = []
        elif name == "apt":
            installed = (ROOT / ".ci/run").read_text()
            if words[0] != "install" or set(words[1:]) - set(re.split(r"[\s()]", installed)):
                raise Miss("CI does not install these packages")
            paths = []
        else:  # An interpreter or an example, whose first argument lists files or folders.
            first = words[1:2] if name.endswith("genre_folds") else words[:1]
            paths = [path for word in first for path in word.split(",")]
        for path in paths:
            if not (folder / path).exists():
                raise Miss(f"there is no {path}")

    def compare(self, text: str) -> None:
        def plain(line: str) -> str:
            if self.page == TIMINGS:
                return re.sub(r" +[\d.e-]+", " N", line)
            # In the other lessons, a measured time has decimals and a unit.
            return re.sub(r" +\d+\.\d+ [mu]s\b", " TIME", line) if self.is_lesson else line

        printed = map(plain, self.output.splitlines())
        for line in text.splitlines():
            if not (self.page == TIMINGS and "avx" in line) and plain(line) not in printed:
                raise Miss(f"the commands do not print\n{line}\nbut\n{self.output[-3000:]}")

    def follow(self, tracked: set[str]) -> list[str]:
        misses = []
        for block in [] if self.page == LINKS_ONLY else self.blocks:
            try:
                self.counts[self.check(block)] += 1
            except (Miss, SyntaxError) as miss:
                misses.append(f"{self.page}:{block.line}: {miss}")
        for number, line in enumerate(self.prose.splitlines(), 1):
            try:
                for link in links_in(line):
                    check_link(self.page, link, tracked)
                    self.counts["links"] += 1
                    if (
                        self.is_lesson
                        and link.endswith(".svg")
                        and not (self.folder / link).exists()
                    ):
                        raise Miss(f"no command draws {link}")
                for formula in re.findall(r"\$([^$]+)\$", line) if self.is_lesson else []:
                    check_math(formula)
            except Miss as miss:
                misses.append(f"{self.page}:{number}: {miss}")
        return misses


def check_make(words: list[str]) -> None:
    """By the makefiles' text, since even `make -n` runs some of their commands."""
    if words[:1] == ["-C"]:
        files, words = [ROOT / words[1] / "Makefile"], words[2:]
    else:
        files = [ROOT / "Makefile", *ROOT.glob("scripts/*.mk")]
    text = "\n".join(path.read_text() for path in files if path.exists())
    for word in words:
        name, equals, _ = map(re.escape, word.partition("="))
        if not re.search(rf"\$\((value )?{name}\)" if equals else rf"^{name}:", text, re.MULTILINE):
            raise Miss(f"the makefile has no {word}")


def is_program(block: Block) -> bool:
    return "int main(" in block.text


def compile_fragments(blocks: list[Block], work: Path) -> list[str]:
    """Each is the body of a function, unless it defines one, and may include what its page made."""
    includes = [f"#include <neuma/{name}.h>" for name in HEADERS.split()]
    bodies = []
    for number, block in enumerate(blocks):
        includes += re.findall(r"^#include.*", block.text, re.MULTILINE)
        text = re.sub(r"^#include.*", "", block.text, flags=re.MULTILINE)
        defines = re.search(r"^(void|class|struct) .*\{$", text, re.MULTILINE)
        opening = f"namespace snippet{number}" if defines else f"void snippet{number}()"
        bodies.append(f'{opening} {{\n#line {block.line + 1} "{block.page}"\n{text}}}')
    (work / "files.cpp").write_text("\n".join([*includes, CONTEXT, *bodies]))
    flags = ["-std=c++20", "-fsyntax-only", f"-I{ROOT}/build/include"]
    flags += sorted({f"-I{block.page.replace('/', '-')}" for block in blocks})
    try:
        run(["c++", *flags, "files.cpp"], work)
    except Miss as miss:
        return [f"the C++ fragments: {miss}"]
    return []


def main() -> int:
    tracked = set(run(["git", "ls-files"], ROOT).splitlines())
    pages = sys.argv[1:] or [
        "README.md",
        "CHANGELOG.md",
        LINKS_ONLY,
        *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/**/*.md")),
    ]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        work = Path(folder)
        lay_out(work)
        readers = [Reader(page, work) for page in pages]
        blocks = [block for reader in readers for block in reader.blocks]
        fragments = [b for b in blocks if b.language == "cpp" and not is_program(b)]
        jobs = [pool.submit(reader.follow, tracked) for reader in readers]
        misses = [miss for job in jobs for miss in job.result()]
        misses += compile_fragments(fragments, work) if fragments else []
    for kind, count in sorted(sum((reader.counts for reader in readers), Counter()).items()):
        print(f"{count:4} {kind}")
    print(*misses, sep="\n\n", file=sys.stderr)
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
