"""What include/forebay.h promises to programs that have been compiled against it.

As a program, this adds the header's new declarations to the record. It never removes one.
"""

import re
from pathlib import Path

from pycparser import c_ast, c_generator, c_parser

from forebay import declarations

RECORD = Path(__file__).resolve().parents[2] / "abi-1.txt"
STANDARD_TYPES = "typedef int bool, size_t, int8_t, uint8_t, int32_t, uint32_t, int64_t, uint64_t;"


class _DropParameterNames(c_ast.NodeVisitor):
    def visit_ParamList(self, node: c_ast.ParamList) -> None:
        for parameter in node.params:
            inner = parameter.type
            while not isinstance(inner, c_ast.TypeDecl):
                inner = inner.type
            inner.declname = None
        self.generic_visit(node)


def promises(header: str) -> set[str]:
    """A line for each constant, type and function."""
    define = re.compile(r"^#define .*\S", re.MULTILINE)
    tree = c_parser.CParser().parse(STANDARD_TYPES + define.sub("", header))
    _DropParameterNames().visit(tree)
    lines = [" ".join(c_generator.CGenerator().visit(node).split()) for node in tree.ext]
    return {line for line in [*lines, *define.findall(header)] if "forebay_" in line.lower()}


def functions() -> set[str]:
    return set(re.findall(r"\b(forebay_\w+)\((?!\*)", declarations()))


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | promises(declarations()))))
