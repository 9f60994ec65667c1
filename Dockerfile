FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /bobbin ./cmd/bobbin

# The daemons need only bash. The JRE is for the jobs that a NodeManager runs.
FROM eclipse-temurin:17-jre
RUN useradd --system --create-home yarn
COPY --from=build /bobbin /usr/local/bin/bobbin
USER yarn
ENV HADOOP_CONF_DIR=/etc/hadoop/conf
ENTRYPOINT ["bobbin"]
