/** Interface dispatch: two visitors over a list of shapes. */
public class Visitors extends Kernel {
    interface Shape {
        int accept(Visitor visitor);
    }

    interface Visitor {
        int visit(Square square);

        int visit(Box box);
    }

    record Square(int side) implements Shape {
        public int accept(Visitor visitor) {
            return visitor.visit(this);
        }
    }

    record Box(int width, int height) implements Shape {
        public int accept(Visitor visitor) {
            return visitor.visit(this);
        }
    }

    static final class Area implements Visitor {
        public int visit(Square square) {
            return square.side() * square.side();
        }

        public int visit(Box box) {
            return box.width() * box.height();
        }
    }

    static final class Perimeter implements Visitor {
        public int visit(Square square) {
            return 4 * square.side();
        }

        public int visit(Box box) {
            return 2 * (box.width() + box.height());
        }
    }

    @Override
    long run(int steps) {
        Shape[] shapes = new Shape[50];
        for (int i = 0; i < shapes.length; i++) {
            shapes[i] = i % 3 == 0 ? new Square(i) : new Box(i, 7);
        }
        Visitor[] visitors = {new Area(), new Perimeter()};
        long total = 0;
        for (int pass = 0; pass < steps / 100; pass++) {
            for (Shape shape : shapes) {
                total += shape.accept(visitors[pass & 1]);
            }
        }
        return total;
    }

    public static void main(String[] args) {
        new Visitors().measure(args);
    }
}
