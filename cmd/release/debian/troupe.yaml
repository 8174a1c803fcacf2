# Troupe's configuration: see troupe.yaml(5) and troupe-serve(1).
# `systemctl reload troupe` puts definitions in force. Other options take a restart.

data: /var/lib/troupe

# With no users, anybody on this machine may do anything, and only loopback may be bound.
listen: [127.0.0.1:5672, 127.0.0.1:61613]
http: 127.0.0.1:8161

# To serve other machines, write ADMIN_PASSWORD=... in /etc/troupe/environment,
# take the lines below out of their comment, and change 127.0.0.1 to 0.0.0.0 above.
#users:
#  - {name: admin, password: "${ADMIN_PASSWORD}", roles: [admin]}
#permissions:
#  - {match: "#", role: admin, create: true, read: true, write: true, manage: true}
