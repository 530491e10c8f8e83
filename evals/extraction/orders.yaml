- note: "Order A-17: 3 blue mugs, $24.50 in all."
  order: { orderId: A-17, quantity: 3, item: blue mugs, total: 24.5 }
- note: "Order B-204: 12 pencils for $6."
  order: { orderId: B-204, quantity: 12, item: pencils, total: 6 }
- note: "Paid $89.99 today. Order C-9: 1 desk lamp."
  order: { orderId: C-9, quantity: 1, item: desk lamp, total: 89.99 }
