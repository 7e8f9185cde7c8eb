"""Random expressions have the type and the value that java gives them."""

import random

import hotplate
from jvm.debugger.references import BOXED_TYPES, convert_to_string

SEED, EXPRESSION_COUNT = 16, 600
FIELDS = {
    "byte": ["-128", "77"],
    "short": ["-32768", "300"],
    "char": ["'\\uffff'", "'a'"],
    "int": ["Integer.MIN_VALUE", "-1", "33", "16777217"],
    "long": ["Long.MIN_VALUE", "-7L", "0x7fffff4000000001L"],
    "float": ["0.1f", "Float.NaN", "-0f", "3e38f"],
    "double": ["-2.5", "1e300", "Double.NEGATIVE_INFINITY", "4.9e-324"],
    "Integer": ["1000"],
    "Character": ["'z'"],
    "Double": ["0.5"],
    "boolean": ["true", "false"],
    "String": ['"ab"', 'new String("ab")', '""'],
}
NAMES = {type_: [f"{type_}{n}" for n in range(len(values))] for type_, values in FIELDS.items()}
INTEGRAL = [
    name
    for type_ in ("byte", "short", "char", "int", "long", "Integer", "Character")
    for name in NAMES[type_]
]
INTEGRAL += [
    "0",
    "1",
    "65",
    "017",
    "0b101",
    "0xFFFFFFFF",
    "1_000",
    "-2147483648",
    "2147483647",
    "5L",
    "'x'",
    "'\\n'",
    "'\\101'",
]
FLOATING = [
    *NAMES["float"],
    *NAMES["double"],
    "Double0",
    "1.",
    ".5f",
    "1e-3",
    "2d",
    "0x1.8p1",
    "1.00000017881393421514957253748434595763683319091796875001f",
]


def generate(rng, kind, depth):
    """Return an expression of `kind`. Its operands have parentheses only where its own kind needs them."""

    def sub(*kinds):
        return f"({generate(rng, rng.choice(kinds), depth - 1)})"

    def join(symbols, *kinds):
        return " ".join(
            [sub(*kinds), *(f"{rng.choice(symbols.split())} {sub(*kinds)}" for _ in range(rng.randint(1, 3)))]
        )

    numbers = ("integral", "floating")
    leaves = {
        "integral": INTEGRAL,
        "floating": FLOATING,
        "boolean": NAMES["boolean"],
        "String": [*NAMES["String"], '"ab"', '"\\t\\"é"'],
    }
    forms = {
        "integral": [
            lambda: join("+ - * / % & | ^ << >> >>>", "integral"),
            lambda: join("+ - * / % & | ^ << >> >>>", "integral"),
            lambda: f"{rng.choice('-+~')}{sub('integral')}",
            lambda: f"({rng.choice(['byte', 'short', 'char', 'int', 'long'])}) +{sub(*numbers)}",
            lambda: f"{sub('String')}.{rng.choice(['length', 'hashCode'])}()",
        ],
        "floating": [
            lambda: join("+ - * / %", *numbers),
            lambda: f"-{sub('floating')}",
            lambda: f"({rng.choice(['float', 'double'])}) +{sub(*numbers)}",
            lambda: f"Math.{rng.choice(['min', 'max'])}({sub(*numbers)}, Math.abs({sub(*numbers)}))",
            lambda: f"{sub('boolean')} ? {sub(*numbers)} : {sub(*numbers)}",
        ],
        "boolean": [
            lambda: f"+{sub(*numbers)} {rng.choice(['<', '<=', '>', '>=', '==', '!='])} {sub(*numbers)}",
            lambda: join("&& || & | ^ == !=", "boolean"),
            lambda: f"!{sub('boolean')}",
            lambda: f"{sub('String')} == {sub('String')}",
            lambda: f"{sub('String')}.equals({sub('String')})",
        ],
        "String": [lambda: f"{sub('String')} + {sub(*leaves)} + {sub(*leaves)}"],
    }[kind] + [lambda: f"{sub('boolean')} ? {sub(kind)} : {sub(kind)}"]
    return rng.choice(forms)() if depth and rng.random() < 0.8 else rng.choice(leaves[kind])


def write_program(path, expressions):
    fields = [
        f"static {type_} {name} = {value};"
        for type_ in FIELDS
        for name, value in zip(NAMES[type_], FIELDS[type_], strict=True)
    ]
    checks = [
        f'try {{ show({each}); }} catch (ArithmeticException e) {{ System.out.println("throws"); }}'
        for each in expressions
    ]
    methods = [f"static void check{n}() {{ {check} }}" for n, check in enumerate(checks)]
    path.write_text(
        f"""public class Operators {{
            {" ".join(fields)}
            static void show(Object value) {{
                String name = value.getClass().getSimpleName();
                System.out.println(name.substring(0, 1) + name.length() + " " + value.toString().hashCode());
            }}
            static void stop() {{}}
            {"\n".join(methods)}
            public static void main(String[] args) {{ {" ".join(f"check{n}();" for n in range(len(checks)))} }}
        }}""",
        encoding="utf-8",
    )


# The first letter and the length of the box's name, by descriptor.
BOX_CODES = {
    "Z": "B7",
    "B": "B4",
    "S": "S5",
    "C": "C9",
    "I": "I7",
    "J": "L4",
    "F": "F5",
    "D": "D6",
    "A": "S6",
}


def describe_result(session, expression):
    try:
        value = session.evaluate(expression)
    except hotplate.DebuggerError as error:
        return "throws" if "ArithmeticException" in str(error) else str(error)
    type_ = BOXED_TYPES.get(value.declared, value.type)
    hash_code = 0
    for character in convert_to_string(session.vm, value):
        hash_code = (31 * hash_code + ord(character) + 2**31) % 2**32 - 2**31
    return f"{BOX_CODES[type_]} {hash_code}"


def test_random_expressions_match_java(toolchain, fastest_cpu, tmp_path):
    rng = random.Random(SEED)
    kinds = ["integral", "integral", "floating", "boolean", "String"]
    expressions = [generate(rng, rng.choice(kinds), rng.randint(1, 2)) for _ in range(EXPRESSION_COUNT)]
    write_program(tmp_path / "Operators.java", expressions)
    classes = toolchain.compile_directory(tmp_path, "-nowarn", "-Xlint:none", "-encoding", "UTF-8")
    expected = toolchain.java("-cp", str(classes), "Operators").stdout.splitlines()
    with hotplate.debug(
        "--jdk",
        toolchain.jdk.home,
        "--cpu",
        fastest_cpu,
        "-cp",
        classes,
        call="Operators.stop()",
        record=False,
    ) as session:
        session.break_at("Operators.stop")
        session.run()
        actual = [describe_result(session, each) for each in expressions]
    assert [each for each in zip(expressions, actual, expected, strict=True) if each[1] != each[2]] == []
