// Confluent's own client. Usage: URL encode TOPIC JSON, or URL decode TOPIC BASE64.
const {AvroDeserializer, AvroSerializer, SchemaRegistryClient, SerdeType} = require('@confluentinc/schemaregistry');

async function main([url, action, topic, input]) {
  const client = new SchemaRegistryClient({baseURLs: [url]});
  const naming = {subjectNameStrategy: name => `${name}-value`};
  if (action === 'encode') {
    const serializer = new AvroSerializer(client, SerdeType.VALUE, {useLatestVersion: true, ...naming});
    return (await serializer.serialize(topic, JSON.parse(input))).toString('base64');
  }
  return JSON.stringify(await new AvroDeserializer(client, SerdeType.VALUE, naming).deserialize(topic, Buffer.from(input, 'base64')));
}

main(process.argv.slice(2)).then(console.log);
