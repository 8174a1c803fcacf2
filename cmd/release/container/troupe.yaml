# The container's configuration. The Dockerfile has its directory and ports as variables.
users:
  - {name: "${TROUPE_USER}", password: "${TROUPE_PASSWORD}", roles: [admin]}
permissions:
  - {match: "#", role: admin, create: true, read: true, write: true, manage: true}
