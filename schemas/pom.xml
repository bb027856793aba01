<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.lockstep</groupId>
    <artifactId>lockstep-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>lockstep-schemas</artifactId>
  <description>The Avro definition of every event.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.avro</groupId>
      <artifactId>avro</artifactId>
    </dependency>
    <!-- Avro's generator puts annotations where JSpecify's may not stand. -->
    <dependency>
      <groupId>jakarta.annotation</groupId>
      <artifactId>jakarta.annotation-api</artifactId>
      <version>2.1.1</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.apache.avro</groupId>
        <artifactId>avro-maven-plugin</artifactId>
        <version>${avro.version}</version>
        <executions>
          <execution>
            <goals>
              <goal>idl</goal>
            </goals>
            <configuration>
              <stringType>String</stringType>
              <recordSpecificClass>dev.lockstep.schemas.Generated</recordSpecificClass>
              <includes>
                <include>lockstep.avdl</include>
              </includes>
              <createNullSafeAnnotations>true</createNullSafeAnnotations>
              <nullSafeAnnotationNullable>jakarta.annotation.Nullable</nullSafeAnnotationNullable>
              <nullSafeAnnotationNotNull>jakarta.annotation.Nonnull</nullSafeAnnotationNotNull>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
