<?xml version="1.0" encoding="UTF-8"?>
<!-- Daemons and workers alike log to a file among the container's logs, or else to storm.log in the working folder. -->
<Configuration>
  <Appenders>
    <RollingFile name="file" fileName="${env:LOG_DIR:-.}/${sys:logfile.name:-storm.log}" filePattern="${env:LOG_DIR:-.}/${sys:logfile.name:-storm.log}.%i">
      <PatternLayout pattern="%d %p %c{1}: %m%n"/>
      <SizeBasedTriggeringPolicy size="50 MB"/>
    </RollingFile>
  </Appenders>
  <Loggers>
    <Root level="info"><AppenderRef ref="file"/></Root>
  </Loggers>
</Configuration>
