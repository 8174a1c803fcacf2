# One shop, whose name is SHOP. Its tills talk only to this broker, so they work while the link is down.
addresses:
  - {name: sales, routing: multicast}
  - {name: prices, routing: multicast}
queues:
  - {name: stock, address: sales}
  - {name: shelves, address: prices}
rules:
  - {name: report, from: sales, to: outbox, filter: "training IS NULL"}
# OFFICE is one member of the head office, and always the same one: only its data can settle a batch in doubt.
bridges:
  - name: sales
    queue: outbox
    url: "troupe://shop:${SHOP_PASSWORD}@${OFFICE:-127.0.0.1:5701}"
    to: sales
    compress: true
  - name: prices
    queue: "for.${SHOP}"
    url: "troupe://shop:${SHOP_PASSWORD}@${OFFICE:-127.0.0.1:5701}"
    to: prices
    pull: true
