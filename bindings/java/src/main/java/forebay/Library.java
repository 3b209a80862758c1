package forebay;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;

/** Loads the native libraries that the jar carries. */
final class Library {
    private static final String ENGINE = "libforebay.so.1";
    private static final String GLUE = "libforebay_jni.so";

    private Library() {}

    /**
     * A JVM loads a path under one class loader only, so each gets a copy of the glue. The dynamic linker finds the
     * engine by its soname, so they all share the first copy of that.
     */
    static void load() {
        String platform = (System.getProperty("os.name") + "-" + System.getProperty("os.arch"))
                .toLowerCase(Locale.ROOT)
                .replace("amd64", "x86_64");
        try {
            Path directory = Files.createTempDirectory("forebay-").toAbsolutePath();
            try {
                for (String name : List.of(ENGINE, GLUE)) {
                    try (InputStream bytes = Library.class.getResourceAsStream(platform + "/" + name)) {
                        if (bytes == null) {
                            throw new UnsatisfiedLinkError("this jar holds no Forebay library for " + platform);
                        }
                        Files.copy(bytes, directory.resolve(name));
                    }
                }
                System.load(directory.resolve(GLUE).toString());
            } finally {
                Files.deleteIfExists(directory.resolve(ENGINE));
                Files.deleteIfExists(directory.resolve(GLUE));
                Files.delete(directory);
            }
        } catch (IOException cause) {
            throw new LinkageError("Forebay's library cannot be copied into java.io.tmpdir: " + cause, cause);
        }
    }
}
