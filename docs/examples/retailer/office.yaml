# Each of the head office's three members. It dials no shop: each pushes its sales to one member, and pulls its prices there.
# Users, permissions and rules are each member's own, so all have this file.
users:
  - {name: office, password: "${OFFICE_PASSWORD}", roles: [staff]}
  - {name: shop, password: "${SHOP_PASSWORD}", roles: [shops]}
permissions:
  - {match: "#", role: staff, create: true, read: true, write: true, manage: true}
  - {match: sales, role: shops, write: true}
  - {match: prices, role: shops, read: true}
addresses:
  - {name: sales, routing: multicast}
  - {name: prices, routing: multicast}
queues:
  - {name: accounting, address: sales}
  - {name: review}
  # Prices gather here while a shop is out of reach. One that names no shop is for all.
  - {name: for.lyon, address: prices, filter: "shop IS NULL OR shop = 'lyon'"}
  - {name: for.paris, address: prices, filter: "shop IS NULL OR shop = 'paris'"}
rules:
  - {name: large, from: sales, to: review, filter: "amount > 1000"}
