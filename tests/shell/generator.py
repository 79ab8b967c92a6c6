"""Random multi-line scripts, built from bash's grammar.

They are run for real, so they call only `stub`, which logs its arguments. No piece holds a slash,
a dot or a tilde, so even a damaged script cannot name a file outside its temporary folder.
"""

import random
import shlex

LITERAL_WORDS = [
    *["a", "-", "--", "-f", "==", "=~", "=", "a=b", "a#b", "%", "+x", "é", "{}", "]]", "2", "!"],
    *["if", "then", "do", "done", "fi", "esac", "in", "time", "}", "{", "a\\ b", "\\;", "\\#"],
    *["''", '""', "'a b'", '"a b"', "'#'", '"it\'s"', "'\"'", '"\\""', '"\\a"', "'\\'", '"a\nb"'],
    *["'$(stub no)'", '"\\$(stub no)"', "'`stub no`'", "')'", '"("', "a'b'\"c\"", '"a$"', "b$"],
    *["$'a\\tb'", "$'\\''", "$'\\x41\\101'", "a\\\nb", '"a\\\nb"', "'a\\\nb'", "'<<E'", "\\\\"],
    *["{a,b}", "x{1,2}{,y}", "'{a,b}'", "{a}", '"$v"', "$v", "${v}x", '"$w"', '"x$v$w"'],
]
BODY_LINES = [
    *["text", "", "it's", 'a "b', "stub no", " E", "E ", "EE", "# x", "a \\$(stub no)", "(", "fi"],
    *["x)", "<<E", "a\\\\", "$v ${v:-x}"],
]
DAMAGE = [
    *[" ", "\n", ";", "&&", "|", "#", "$(", ")", "(", "`", "\\`", '"', "'", "\\", "\\\n", "${v:-"],
    *["}", "{ ", "v=", "$", "<<E", "<<-E", "\nE\n", "<<<", ">", "<", "2", "\t", "$((", "))", "(("],
    *["[[ ", " ]]", "[", "]", "<(", "$'", "\r", "=", "!", "-", "&", "$[", "v[", " stub x "],
]


class Generator:
    """Each call of `stub` has a first argument of its own, by which a test can find it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.count = 0
        self.bodies = []  # These here-documents start after the next line break.
        # Bash 5.2 misreads a substitution that has both, so each one gets only one of the two.
        self.has_semicolons = self.has_here_documents = True

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, make, least, most):
        return [make() for _ in range(self.random.randint(least, most))]

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def line_break(self):
        bodies, self.bodies = self.bodies, []
        return self.pick("", "", " ", " # it's `a` $(comment)") + "\n" + "".join(bodies)

    def separator(self):
        return self.line_break() if self.random.random() < 0.6 or not self.has_semicolons else "; "

    def script(self, depth=3):
        """A complete list of commands, which ends with a line break."""
        outer, self.bodies = self.bodies, []
        text = self.commands(depth) + self.and_or(depth) + self.line_break()
        self.bodies = outer
        return text

    def commands(self, depth, least=0):
        return "".join(self.some(lambda: self.and_or(depth) + self.separator(), least, 2))

    def joined(self, make, *operators):
        text = make()
        while self.random.random() < 0.25:
            text += self.pick(*operators)
            text += self.line_break() if self.random.random() < 0.2 else " "
            text += make()
        return text

    def and_or(self, depth):
        return self.joined(lambda: self.pipeline(depth), " &&", " ||", "&&")

    def pipeline(self, depth):
        start = self.pick("", "", "", "", "", "", "! ", "time ")
        return start + self.joined(lambda: self.command(depth), " |", "|", " |&")

    def command(self, depth):
        chance = self.random.random()
        if depth > 0 and chance < 0.25:
            return self.compound(depth - 1) + self.pick("", "", " >out", " 2>&1")
        if chance > 0.85:
            return self.pick("cd a", "cd", "v=one", "v=two", "w='a b'", "export w=$v", "v+=x")
        return self.simple(depth)

    def simple(self, depth):
        words = self.some(lambda: self.pick("A=1", "B='x y'", "C="), 0, self.pick(0, 0, 2))
        words += self.pick([], [], [], [], ["env", "D=1"], ["command"], ["env", "-u", "E"])
        words += [self.pick("stub", "stub", "'stub'", "\\stub", 'st"ub"'), self.name("c")]
        for _ in range(self.random.randint(0, 3)):
            is_redirection = self.random.random() < 0.25
            words.append(self.redirection(depth) if is_redirection else self.word(depth))
        return (
            "".join(word + self.pick(" ", " ", " ", "\t", " \\\n ") for word in words[:-1])
            + words[-1]
        )

    def word(self, depth):
        if depth == 0 or self.random.random() < 0.85:
            return self.pick(*LITERAL_WORDS)
        if self.random.random() < 0.2:
            return self.pick("`stub {}`", '"a `stub {} b` c"').format(self.name("c"))
        forms = ["$( @)", '"$( @)"', "x$( @)y", "${u:-$( @)}", '"${u:-"$( @)"}"', "<( @)"]
        return self.pick(*forms, "$((1 + 0$( @)))").replace("@", self.substituted(depth - 1))

    def substituted(self, depth):
        outer = self.has_semicolons, self.has_here_documents
        self.has_semicolons = self.pick(True, False)
        self.has_here_documents = not self.has_semicolons
        script = self.script(depth if self.has_semicolons else 0)
        self.has_semicolons, self.has_here_documents = outer
        return script

    def redirection(self, depth):
        if self.random.random() < 0.5 or not self.has_here_documents:
            return self.pick(">out", "> out", "2>&1", "2>>out", "&>out", "<in", "<<<'a b'", "3<&-")
        operator = self.pick("<<E", "<<'E'", '<< "E"', "<<\\E", "<<-E", "<<-'E'")
        lines = self.some(lambda: self.pick(*BODY_LINES), 0, 3)
        if depth > 0 and self.random.random() < 0.4:
            lines.append(self.pick("$(stub {})", "'`stub {}`'").format(self.name("c")))
        indent = "\t" if "-" in operator else ""
        self.bodies.append("".join(f"{indent}{line}\n" for line in [*lines, "E"]))
        return operator

    def compound(self, depth):
        def body():
            return self.commands(depth, least=1)

        def inner():
            return shlex.quote(self.script(depth))

        function = self.name("f")
        return self.pick(
            lambda: f"( {body()})",
            lambda: f"{{ {body()}}}",
            lambda: f"if {body()}then {body()}fi",
            lambda: f"if ! {body()}then {body()}elif {body()}then {body()}else {body()}fi",
            lambda: f"for v in x 'y z'{self.separator()}do {body()}done",
            lambda: f"for ((i = 0; i < 2; i++)); do {body()}done",
            lambda: f"while {body()}do {body()}break; done",
            lambda: f"case x in y|'z') {body()};; (x) {body()};& *) {body()}esac",
            lambda: f"{{ {function}() {{ {body()}}}; {function}; }}",
            lambda: f"{{ function {function} {{ {body()}}}; {function}; }}",
            lambda: f"{{ {self.simple(depth)} & wait; }}",
            lambda: f"[[ a < b && ( -n $(stub {self.name('c')}) || a =~ ^(a|b c)$ ) ]]",
            lambda: f"(( 1 << 2 + 0$(stub {self.name('c')}) ))",
            lambda: f"{{ list=(a $(stub {self.name('c')}) 'b c'); }}",
            lambda: f"bash -c {inner()}",
            lambda: f"eval {inner()}",
            lambda: f"{{ printf %s {inner()} | bash; }}",
        )()


def generated(seed):
    """A valid script."""
    return Generator(seed).script(depth=2)


def damaged(seed):
    """A short script with a few pieces put in or taken out, which may or may not be valid."""
    generator = Generator(seed)
    script = generator.script(depth=1)
    for _ in range(generator.random.randint(1, 3)):
        index = generator.random.randrange(len(script))
        end = index + generator.pick(0, 0, 1)
        script = script[:index] + generator.pick("", *DAMAGE) + script[end:]
    return script
