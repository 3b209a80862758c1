package forebay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the glue calls. Text crosses as bytes, because JNI's own strings are not UTF-8 outside the BMP. */
final class Upcalls {
    private static final Logger LOG = LoggerFactory.getLogger("forebay");
    private static final int ERROR = 1;
    private static final int WARN = 2;
    private static final int INFO = 3;
    private static final int DEBUG = 4;

    private Upcalls() {}

    /** {@code getBytes} alone would turn half a surrogate pair into a question mark. */
    static byte[] utf8(String text) {
        if (text.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            throw new ForebayException.Invalid("a string holds half of a surrogate pair");
        }
        return text.getBytes(UTF_8);
    }

    static byte[] cString(String text) {
        if (text.indexOf(0) >= 0) {
            throw new ForebayException.Invalid("a name, option or condition holds the character U+0000");
        }
        return utf8(text);
    }

    static String string(byte[] utf8) {
        return new String(utf8, UTF_8);
    }

    static Throwable exception(int code, byte[] message) {
        return ForebayException.of(code, string(message));
    }

    static Counter counter(byte[] name, long value, boolean gauge) {
        return new Counter(string(name), value, gauge);
    }

    static Committer.Outcome outcome(long snapshot, boolean applied) {
        return new Committer.Outcome(snapshot, applied);
    }

    static Split split(byte[] bytes, byte[] partition, int bucket, long files, long rows, long fileBytes) {
        return new Split(bytes, string(partition), bucket, files, rows, fileBytes);
    }

    static Plan plan(long snapshot, Split[] splits) {
        return new Plan(snapshot, List.of(splits));
    }

    static boolean credentials(Credentials.Source source, byte[] resource, long out) {
        try {
            source.get(string(resource)).ifPresent(found -> found.answer(out));
            return true;
        } catch (Exception failure) {
            LOG.warn("the credentials of {} could not be had", string(resource), failure);
            return false;
        }
    }

    static int logLevel() {
        return LOG.isDebugEnabled() ? DEBUG : LOG.isInfoEnabled() ? INFO : LOG.isWarnEnabled() ? WARN : ERROR;
    }

    static void log(int level, byte[] message) {
        String line = string(message);
        if (level == ERROR) {
            LOG.error(line);
        } else if (level == WARN) {
            LOG.warn(line);
        } else if (level == INFO) {
            LOG.info(line);
        } else {
            LOG.debug(line);
        }
    }
}
