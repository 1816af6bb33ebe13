"""Reading a docs site: fetching its pages politely, and making documents of them."""
