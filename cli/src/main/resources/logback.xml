<configuration>
  <statusListener class="ch.qos.logback.core.status.NopStatusListener"/>
  <appender name="json" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder class="ch.qos.logback.classic.encoder.JsonEncoder">
      <withFormattedMessage>true</withFormattedMessage>
      <withMessage>false</withMessage>
      <withArguments>false</withArguments>
      <withContext>false</withContext>
      <withSequenceNumber>false</withSequenceNumber>
      <withNanoseconds>false</withNanoseconds>
    </encoder>
  </appender>
  <appender name="text" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <charset>UTF-8</charset>
      <!-- Messages hold users' text, which must not steer the terminal or forge a line. -->
      <pattern>%d{yyyy-MM-dd HH:mm:ss} %-5level %replace(%msg){'\p{Cc}', ' '}%n</pattern>
    </encoder>
  </appender>
  <logger name="dev.lockstep" level="${LOCKSTEP_LOG:-info}"/>
  <root level="${LOCKSTEP_LIBRARY_LOG:-off}">
    <appender-ref ref="${LOCKSTEP_LOG_FORMAT:-text}"/>
  </root>
</configuration>
