// Checks a compact source file, whose main is an instance method without parameters.
String greeting = "hello";

void main() {
    IO.println(greeting + " from " + getClass().getName());
}
