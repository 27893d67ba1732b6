config: {replaced: theirs}
bolts:
  - {id: write, className: com.example.WriteBetter, parallelism: 3}
