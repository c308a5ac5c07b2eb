# The base needs a shell, and a glibc at least as new as the one that sotto was built with.
ARG BASE_IMAGE=debian:trixie-slim
FROM $BASE_IMAGE
COPY root/ /
USER {user}:{user}
ENTRYPOINT ["/usr/local/bin/sotto"]
