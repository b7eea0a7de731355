<?xml version="1.0"?>
<configuration>
  <property>
    <name>hypertable.table.name</name>
    <value>MyTable</value>
  </property>
  <property>
    <name>hypertable.table.columns</name>
    <value>Name,Age</value>
  </property>
  <property>
    <name>mapreduce.job.reduces</name>
    <value>2</value>
  </property>
</configuration>
