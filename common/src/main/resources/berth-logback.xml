<configuration>
  <!-- One of the two appenders is always unused, which Logback would report. -->
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <appender name="text" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", UTC} %-5level %logger{0} %msg%n</pattern>
    </encoder>
  </appender>
  <appender name="json" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder class="ch.qos.logback.classic.encoder.JsonEncoder">
      <withFormattedMessage>true</withFormattedMessage>
      <withMessage>false</withMessage>
      <withArguments>false</withArguments>
      <withContext>false</withContext>
      <withSequenceNumber>false</withSequenceNumber>
      <withNanoseconds>false</withNanoseconds>
      <withMDC>false</withMDC>
    </encoder>
  </appender>
  <logger name="dev.berth" level="${berth.log.level}"/>
  <!-- It prints a stack trace for each lost connection, which the watch then mends by itself. -->
  <logger name="io.fabric8.kubernetes.client.jdkhttp.JdkWebSocketImpl" level="ERROR"/>
  <logger name="io.fabric8.kubernetes.client.informers.impl.cache.Reflector" level="${berth.log.relist:-ERROR}"/>
  <root level="WARN">
    <appender-ref ref="${berth.log.format}"/>
  </root>
</configuration>
