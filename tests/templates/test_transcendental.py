"""Math's functions must stay within their specified error, and nearly always return exactly HotSpot's bits."""

from collections import Counter

SOURCE = """
import java.util.*;
import java.util.function.*;

public class Functions {
    static final StringBuilder OUT = new StringBuilder();

    static void show(String name, double result) {
        OUT.append(name).append(' ').append(Double.doubleToLongBits(result)).append('\\n');
    }

    static void showAll(String kind, double x, double y) {
        show(kind + "-exp", Math.exp(x));
        show(kind + "-log", Math.log(x));
        show(kind + "-log10", Math.log10(x));
        show(kind + "-sin", Math.sin(x));
        show(kind + "-cos", Math.cos(x));
        show(kind + "-pow", Math.pow(x, y));
    }

    public static void main(String[] args) {
        double[] specialValues = {0, -0.0, 1, -1, 2, 3, 10, 0.5, 1000, Double.NaN, 1 / 0.0, -1 / 0.0, Double.MIN_VALUE};
        for (double x : specialValues) for (double y : specialValues) showAll("exact", x, y);
        for (int base = 2; base < 13; base++) for (int n = 0; n < 15; n++) show("exact-pow", Math.pow(base, n));
        for (int n = 0; n < 23; n++) show("exact-log10", Math.log10(Double.parseDouble("1e" + n)));
        show("exact-exp", Math.exp(1));
        for (int degrees = -360; degrees <= 360; degrees += 30) {
            show("exact-sin", Math.sin(Math.toRadians(degrees)));
            show("exact-cos", Math.cos(Math.toRadians(degrees)));
        }
        Random random = new Random(1);
        for (int i = 0; i < 3000; i++) {
            showAll("typical", random.nextDouble() * 24 - 4, random.nextDouble() * 12 - 6);
            double near = 1 + Math.scalb(random.nextDouble() - 0.5, -random.nextInt(54));
            showAll("extreme", near, Math.scalb(random.nextDouble(), random.nextInt(56)));
            double any = Math.scalb(random.nextDouble() - 0.3, random.nextInt(80) - 40);
            showAll("extreme", any, random.nextDouble() * 80 - 40);
            showAll("extreme", Double.longBitsToDouble(random.nextLong()), random.nextDouble() * 2 - 1);
            showAll("extreme", Double.MIN_VALUE * (random.nextLong() >>> random.nextInt(12, 64)),
                random.nextDouble() - 0.3);
            showAll("extreme", 1 + Math.ulp(0.5) * random.nextInt(-9, 9), Math.scalb(any, random.nextInt(-50, 70)));
            double base = 1 + Math.scalb(random.nextDouble() - 0.5, -random.nextInt(18, 53));
            double exponent = (random.nextDouble() * 1470 - 750) / (base - 1);
            show("extreme-pow", Math.pow(base, exponent));
            show("extreme-pow", Math.pow(-base, i % 9 == 0 ? exponent : Math.rint(exponent)));
            showAll("extreme", near, 2 + Math.scalb(random.nextDouble() - 0.5, -random.nextInt(54)));
            showAll("extreme", random.nextInt(1500) - 750 + random.nextDouble(), random.nextInt(200) - 100);
        }
        System.out.print(OUT);
    }
}
"""


def test_results_are_within_one_ulp_of_hotspot(toolchain, cpu):
    args = ("-cp", toolchain.compile_source(SOURCE), "Functions")
    expected, actual = toolchain.java("-Xint", *args).stdout, toolchain.hotplate(cpu, *args).stdout
    case_counts, mismatch_counts = Counter(), Counter()
    for expected_line, actual_line in zip(expected.splitlines(), actual.splitlines(), strict=True):
        name, bits = expected_line.split()
        distance = abs(int(bits) - int(actual_line.split()[1]))
        assert distance <= (0 if name.startswith("exact") else 1), (expected_line, actual_line)
        case_counts[name] += 1
        mismatch_counts[name] += distance
    rates = {
        name: mismatch_counts[name] / count
        for name, count in case_counts.items()
        if name.startswith("typical")
    }
    assert len(rates) == 6 and max(rates.values()) < 0.01, rates


MONOTONICITY = """
import java.util.Random;
import java.util.function.DoubleUnaryOperator;

public class Monotonicity {
    /** Checks the doubles adjacent to `x`. `slope` has the sign of the derivative there. */
    static void check(String name, DoubleUnaryOperator function, double x, double slope) {
        for (int i = 0; i < 3; i++) x = Math.nextDown(x);
        double previous = function.applyAsDouble(x);
        for (int i = 0; i < 6; i++) {
            double result = function.applyAsDouble(x = Math.nextUp(x));
            if (slope > 0 ? result < previous : result > previous) System.out.println(name + " " + x);
            previous = result;
        }
    }

    static void checkPower(double x, double y) {
        if (x > 4 * Double.MIN_VALUE) check("pow in x", base -> Math.pow(base, y), x, y);
        check("pow in y", exponent -> Math.pow(x, exponent), y, x - 1);
    }

    static void checkAll(double x) {
        check("exp", Math::exp, x, 1);
        check("log", Math::log, Math.abs(x), 1);
        check("log10", Math::log10, Math.abs(x), 1);
        if (Math.abs(x) > 1e6) return;
        double margin = 8 * Math.ulp(x), sine = StrictMath.sin(x), cosine = StrictMath.cos(x);
        if (Math.abs(cosine) > margin) check("sin", Math::sin, x, cosine);
        if (Math.abs(sine) > margin) check("cos", Math::cos, x, -sine);
    }

    public static void main(String[] args) {
        for (double x : new double[] {Math.PI / 128, Math.PI / 4, Math.sqrt(2), Math.sqrt(0.5)}) checkAll(x);
        for (int exponent = -90; exponent < 40; exponent++) {
            checkAll(Math.scalb(1.0, exponent));
            checkAll(Math.scalb(-1.0, exponent));
        }
        Random random = new Random(1);
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            double small = Math.scalb(random.nextDouble() - 0.5, -random.nextInt(12));
            double nearOne = 1 + Math.scalb(random.nextDouble() - 0.5, -random.nextInt(53));
            checkAll(small + Math.PI / 2 * random.nextInt(-2, 3));
            checkAll(nearOne);
            checkPower(random.nextDouble() * 9, small);
            checkPower(random.nextDouble() * 9, Math.scalb(1.0, random.nextInt(-60, 7)));
            checkPower(nearOne, Math.scalb(1.0, random.nextInt(-12, 66)));
            checkPower(1 + Math.scalb((double) random.nextInt(-999, 999), -27), 2);
            checkPower(Double.MIN_NORMAL * (i % 2 == 0 ? 1 : random.nextDouble()), small);
        }
        System.out.println("done");
    }
}
"""


def test_functions_are_semi_monotonic(toolchain, cpu):
    round_count = {"host": "60000", "unicorn": "2000"}[cpu]
    outcome = toolchain.hotplate(
        cpu, "-cp", toolchain.compile_source(MONOTONICITY), "Monotonicity", round_count
    )
    assert outcome.stdout == "done\n"
