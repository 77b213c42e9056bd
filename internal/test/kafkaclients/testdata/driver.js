// Works KafkaJS. driver_test.go describes the calls.
const net = require('node:net')
const readline = require('node:readline')
const { CompressionTypes, Kafka } = require('kafkajs')

function client(bootstrap, clientId) {
  return new Kafka({
    brokers: [bootstrap],
    clientId,
    logCreator: () => ({ log }) => console.error(JSON.stringify(log)),
    socketFactory: ({ host, port, onConnect }) => {
      console.error(`connecting to ${host}:${port}`)
      return net.connect({ host, port }, onConnect)
    },
  })
}

let producer, settings

const driver = {
  async open(given) {
    await producer?.disconnect()
    settings = given
    producer = client(settings.bootstrap, settings.clientId).producer(settings.mode === 'idempotent' ? { idempotent: true } : {})
    await producer.connect()
    return null
  },

  async send(records) {
    const compression = settings.codec === 'gzip' ? CompressionTypes.GZIP : CompressionTypes.None
    const batches = []
    while (records.length > 0) {
      const messages = records.splice(0, settings.batchRecords).map(record => ({ value: Buffer.from(record.framed, 'base64') }))
      batches.push(producer.send({ topic: settings.topic, compression, messages }).then(
        ([{ baseOffset }]) => messages.map((_, i) => ({ offset: Number(baseOffset) + i })),
        error => messages.map(() => ({ error: `${error.name} ${error.type}: ${error.message}` })),
      ))
    }
    return (await Promise.all(batches)).flat()
  },

  async consume({ bootstrap, group, topics, records }) {
    const consumer = client(bootstrap).consumer({ groupId: group, maxWaitTimeInMs: 100 })
    await consumer.connect()
    await consumer.subscribe({ topics, fromBeginning: true })
    const values = []
    await new Promise((resolve, reject) => consumer.run({
      eachMessage: async ({ message }) => {
        if (values.push(message.value.toString('base64')) === records) resolve()
      },
    }).catch(reject))
    await consumer.disconnect()
    return values
  },
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { method, argument } = JSON.parse(line)
    console.log(JSON.stringify(await driver[method](argument)))
  }
}

main()
