# The images of docker-compose.yml: daemon, nimbus, supervisor and sample.
FROM golang:1.26.0 AS go-build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make dist/stormbridge && mkdir /state

FROM maven:3.9.9-eclipse-temurin-17 AS java-build
WORKDIR /src
COPY . .
RUN mvn -B -q -f storm-plugin -Dmaven.test.skip package && mvn -B -q -f testbed/jvm -pl samples package

FROM scratch AS daemon
COPY --from=go-build /src/dist/stormbridge /stormbridge
COPY --from=go-build --chown=1000:1000 /state /state
USER 1000:1000
ENTRYPOINT ["/stormbridge"]

FROM storm:2.8.3 AS nimbus
COPY --from=java-build /src/storm-plugin/scheduler/target/stormbridge-scheduler.jar /opt/stormbridge/
ENV STORM_EXT_CLASSPATH_DAEMON=/opt/stormbridge/stormbridge-scheduler.jar

FROM storm:2.8.3 AS supervisor
COPY --from=java-build /src/storm-plugin/worker/target/stormbridge-worker.jar /opt/stormbridge/
ENV STORM_EXT_CLASSPATH=/opt/stormbridge/stormbridge-worker.jar

FROM storm:2.8.3 AS sample
COPY --from=java-build /src/testbed/jvm/samples/target/samples.jar /samples.jar
