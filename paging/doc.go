// Package paging keeps messages within the broker's memory budget.
//
// The budget is one actor, from which every address draws the credit that it
// gives to producers, and every queue the room to read. Start with [BudgetSpec].
// [Index] is an ordered, sparse sequence in memory.
package paging
