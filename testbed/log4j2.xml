<?xml version="1.0" encoding="UTF-8"?>
<!-- For daemons and clients: standard output, which the testbed keeps in a file. Storm's own also logs to syslog. -->
<Configuration status="warn">
  <Appenders>
    <Console name="out">
      <PatternLayout pattern="%d{HH:mm:ss.SSS} %p %c{1} %m%n"/>
    </Console>
  </Appenders>
  <Loggers>
    <Logger name="org.apache.storm.shade" level="warn"/>
    <Root level="info">
      <AppenderRef ref="out"/>
    </Root>
  </Loggers>
</Configuration>
