// Package paging keeps messages within the broker's memory budget.
//
// The budget is one actor, from which every address draws the credit that it
// gives to producers. Start with [BudgetSpec]. [Index] is the ordered,
// sparse sequence in which a queue keeps its messages.
package paging
