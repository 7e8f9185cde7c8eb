/** Doubles: five bodies under gravity. */
public class Orbits extends Kernel {
    static final class Body {
        double x, y, vx, vy, mass;
    }

    @Override
    long run(int steps) {
        Body[] bodies = new Body[5];
        for (int i = 0; i < bodies.length; i++) {
            bodies[i] = new Body();
            bodies[i].x = 3 * i;
            bodies[i].vy = 0.2 * i;
            bodies[i].mass = 1.0 / (1 + 9 * i);
        }
        for (int step = 0; step < steps / 80; step++) {
            for (Body body : bodies) {
                for (Body other : bodies) {
                    if (other != body) {
                        double dx = other.x - body.x;
                        double dy = other.y - body.y;
                        double square = dx * dx + dy * dy + 0.01;
                        double pull = 0.01 * other.mass / (square * Math.sqrt(square));
                        body.vx += dx * pull;
                        body.vy += dy * pull;
                    }
                }
                body.x += 0.01 * body.vx;
                body.y += 0.01 * body.vy;
            }
        }
        return Double.doubleToLongBits(bodies[1].x);
    }

    public static void main(String[] args) {
        new Orbits().measure(args);
    }
}
