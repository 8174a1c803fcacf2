// Command troupe runs a Troupe broker, and sends to, receives from and measures one.
package main

import (
	"os"

	"github.com/troupemq/troupe/cmd/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
