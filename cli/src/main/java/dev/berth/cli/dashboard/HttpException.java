package dev.berth.cli.dashboard;

import dev.berth.cli.model.CliException;

/** Ends a request with this HTTP status, and a sentence that the page shows. */
final class HttpException extends CliException {
    private final int status;

    HttpException(int status, String message) {
        super(message);
        this.status = status;
    }

    int status() {
        return status;
    }
}
