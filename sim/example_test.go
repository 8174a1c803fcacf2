package sim_test

import (
	"fmt"
	"log"

	"github.com/troupemq/troupe/sim"
)

func Example() {
	scenario, err := sim.Parse("transient.txt", []byte(`
send orders "invoice-7" transient
-> confirmed
crash
restart
receive orders
-> "invoice-7"
`))
	if err != nil {
		log.Fatal(err)
	}
	result := scenario.Run(42)
	for _, v := range result.Violations {
		fmt.Printf("line %d: %s\n", v.Line, v.Detail)
	}
	fmt.Println(result.Command())
	// Output:
	// line 7: receive orders: expected "invoice-7", got nothing
	// troupe sim run --scenario transient.txt --seed 42
}
