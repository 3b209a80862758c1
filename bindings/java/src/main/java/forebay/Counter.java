package forebay;

/** A reading of one of an engine's counters, which docs/monitoring.md lists. */
public final class Counter {
    private final String name;
    private final long value;
    private final boolean gauge;

    Counter(String name, long value, boolean gauge) {
        this.name = name;
        this.value = value;
        this.gauge = gauge;
    }

    public String name() {
        return name;
    }

    public long value() {
        return value;
    }

    /** Whether it is a present level, which can fall, and not a total since the engine started. */
    public boolean isGauge() {
        return gauge;
    }
}
