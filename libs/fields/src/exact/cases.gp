\\ Prints seeded quintics over quadratic fields, each with what PARI makes of its decic.
setrand(1);
pick(v) = v[1 + random(#v)];
coin(size) = random(2 * size + 1) - size;
number(size) = coin(size) + coin(size) * w;
monic(degree, size) = x^degree + sum(k = 0, degree - 1, number(size) * x^k);
sunit() = pick([1, -1]) * prod(k = 1, #S, S[k]^random(3)) * pick([1, 2 * w - trace(w)]);
\\ Both of these pass the first filter, and the second is unramified outside S.
skew(size) = my(r = 2 * w - trace(w)); x^5 + sum(k = 0, 4, coin(size) * r^((k + 1) % 2) * x^k);
radical() = x^5 - sunit();
\\ Other generators of the same field, with a large index.
moved(f) = charpoly(Mod(x * number(1) + x^2 * number(1) + x^3 * coin(1) + number(2), f));
scaled(f, m) = subst(f, x, x / m) * m^5;
quintic(kind) = {
  if(kind == 0, monic(5, 30), kind == 1, monic(1, 9) * monic(4, 9), kind == 2, monic(2, 9) * monic(3, 9),
     kind == 3, (x^2 + coin(5) * x + coin(5)) * monic(3, 2), kind == 4, monic(1, 3)^2 * monic(3, 3),
     kind == 5, skew(1), kind == 6, skew(40), kind == 7, moved(skew(1)), kind == 8, moved(radical()),
     kind == 9, scaled(pick([radical(), skew(1)]), pick([3, 7, 11, 21, number(4) * 2 + 1])),
     x * (x^2 - sunit()) * (x^2 - sunit()) * w^0);
}
outside(n) = abs(n) / prod(k = 1, #S, S[k]^valuation(n, S[k]));
{
  fields = [[y^2 + 1, [2, 5]], [y^2 - 2, [2, 5]], [y^2 + 5, [2, 5]], [y^2 - y - 1, [2, 5]],
            [y^2 - y + 1, [3, 5]], [y^2 - y + 4, [2, 3, 5]], [y^2 - y + 2, [2, 5, 7]]];
  for(at = 0, 4399,
    [K, S] = pick(fields); w = Mod(y, K);
    f = lift(quintic(at % 11));
    a = concat(vector(5, k, Vecrev(polcoef(f, 5 - k, x), 2)));
    if(normlp(a) >= 2^31, next);
    F = polresultant(f, K, y); D = poldisc(F);
    passed = if(!D || !issquare(outside(D)), 0, !polisirreducible(F), 1, 2 + (outside(nfdisc(F)) == 1));
    known = D && polisirreducible(F) && (passed > 1 && at % 4 == 0);
    print(subst(K, y, x), ";", S, ";", a, ";", F, ";", D, ";", passed, ";", polisirreducible(F), ";",
          if(known, [abs(nfdisc(F)), polsturm(F)], [])));
}
